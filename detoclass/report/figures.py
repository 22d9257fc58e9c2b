"""The figures. Each takes numbers already in display units, and names as they are to appear."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
from matplotlib.cbook import boxplot_stats
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from detoclass.report import canvas
from detoclass.report.canvas import GREY, colour, dash, label_rows, marker, panels, row_height
from detoclass.study.store import Example

FEWEST_FOR_DENSITY = 3
_MARGINS = 0.75  # inches for the axis below and the stamp above
_LEGEND = 0.3
_TRACE_POINTS = 600


def waveforms(examples: Mapping[str, Sequence[Example]]) -> Figure:
    """Fig. 1: a row for each class and a column for each example, each scaled to its own peak."""
    columns = max(map(len, examples.values()))
    height = len(examples) * row_height(list(examples), 0.55) + _MARGINS
    figure, axes = panels(height, columns, sharex=True, sharey=True)
    for row, own in enumerate(examples.values()):
        for panel, (_, rate, samples) in zip(axes, own, strict=False):
            # The extremes of each stretch look the same as all its samples, in a far smaller file.
            starts = np.arange(0, len(samples), max(1, len(samples) // _TRACE_POINTS))
            extremes = [extreme.reduceat(samples, starts) for extreme in (np.minimum, np.maximum)]
            trace = np.column_stack(extremes).ravel() / (np.abs(samples).max() or 1)
            panel.plot(np.repeat(starts / rate, 2), row - 0.45 * trace, color=colour(0), lw=0.6)
    for panel in axes:
        label_rows(panel, list(examples))
        panel.xaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
        panel.set_xlabel("time (s)")
    return figure


def densities(points: pd.DataFrame, axis: str, ceiling: float) -> Figure:
    """Figs. 2, 3, 7 and 10: each `value` as a point, under a kernel density if there are enough.

    `row`, `panel` and `line` are categorical columns that say where a value goes.
    """
    places = ["row", "panel", "line"]
    rows, titles, lines = (list(points[name].cat.categories) for name in places)
    groups = points.groupby(places, observed=True)["value"]
    has_curves = groups.size().max() >= FEWEST_FOR_DENSITY
    height = len(rows) * row_height(rows, 0.55 if has_curves else 0.25 + 0.04 * len(lines))
    height += _MARGINS + 0.15 * len(titles) + _LEGEND * (len(lines) > 1)
    figure, axes = panels(height, len(titles), sharex=True, sharey=True)
    # One bandwidth for all, so that a narrow density means a narrow spread and nothing else.
    width = float(np.ptp(points["value"]) or 1) / 30
    floor, top, depth, size = (0.2, 0.28, 0.2, 2.5) if has_curves else (0, -0.3, 0.6, 4.5)
    for (row, title, line), group in groups:
        panel, style, values = axes[titles.index(title)], lines.index(line), group.to_numpy()
        y = np.full(len(values), rows.index(row) + top + depth * (style + 0.5) / len(lines))
        panel.plot(values, y, marker(style), color=colour(style), ms=size, mew=0, alpha=0.8)
        if len(values) >= FEWEST_FOR_DENSITY:
            grid = np.linspace(
                values.min() - 3 * width, min(values.max() + 3 * width, ceiling), 100
            )
            density = np.exp(-0.5 * ((grid[:, None] - values) / width) ** 2).mean(axis=1)
            base = rows.index(row) + floor
            curve = base - 0.65 * density / density.max()
            panel.fill_between(grid, base, curve, color=colour(style), alpha=0.12, lw=0)
            panel.plot(grid, curve, color=colour(style), ls=dash(style))
    letters = 72 // len(titles) - 4
    for panel, title in zip(axes, titles, strict=True):
        label_rows(panel, rows)
        panel.set_yticks(np.arange(len(rows)) + floor, minor=True)
        panel.yaxis.remove_overlapping_locs = False
        panel.tick_params(axis="y", which="minor", length=0)
        panel.grid(axis="y", which="minor")
        panel.grid(axis="x")
        panel.set_title(canvas.wrapped(title, letters))
        panel.set_xlabel(canvas.wrapped(axis, letters))
        panel.xaxis.set_major_locator(MaxNLocator(max(4, 10 // len(titles)), steps=[1, 2, 5, 10]))
    if len(lines) > 1:
        keys = [_key(style, dash(style) if has_curves else "none") for style in range(len(lines))]
        canvas.legend(figure, keys, lines)
    return figure


def intervals(families: Mapping[str, pd.DataFrame], axis: str) -> Figure:
    """Figs. 5, 8 and 11: each factor's pairs, from columns `pair, diff, lower, upper`."""
    labels: list[str] = []
    headings, placed = [], []
    for name, pairs in families.items():
        headings.append(len(labels))
        placed.append(pairs.assign(y=len(labels) + 1 + np.arange(len(pairs))))
        labels += [name, *pairs["pair"]]
    figure, (panel,) = panels(len(labels) * row_height(labels) + _MARGINS + _LEGEND)
    table = pd.concat(placed)
    clear = (table["lower"] > 0) | (table["upper"] < 0)
    keys = []
    for part, ink, face in ((table[clear], colour(0), colour(0)), (table[~clear], GREY, "white")):
        panel.hlines(part["y"], part["lower"], part["upper"], ink)
        keys += panel.plot(part["diff"], part["y"], "o", color=ink, mfc=face)
    panel.axvline(0, color="black", lw=0.7, ls="--", zorder=1)
    label_rows(panel, labels, headings)
    panel.grid(axis="x")
    panel.set_xlabel(canvas.wrapped(axis, 60))
    canvas.legend(figure, keys, ["significant", "not significant"])
    return figure


def boxes(
    groups: Mapping[str, Mapping[str, np.ndarray]], models: Sequence[str], axis: str
) -> Figure:
    """Figs. 9 and 12: under each heading, a box plot for each model, with its values as points."""
    labels: list[str] = []
    headings, placed = [], []
    for name, samples in groups.items():
        if name:
            headings.append(len(labels))
            labels.append(name)
        for model, values in samples.items():
            placed.append((len(labels), models.index(model), values))
            labels.append(f"{model} (n = {len(values):,})")
    figure, (panel,) = panels(len(labels) * row_height(labels, 0.28) + _MARGINS)
    for row, style, values in placed:
        (box,) = boxplot_stats(values)
        low, median, high = box["q1"], box["med"], box["q3"]
        if len(values) >= 4:
            panel.hlines([row, row], [box["whislo"], high], [low, box["whishi"]], "black", lw=0.7)
            panel.barh(
                row, high - low, 0.64, low, color="none", edgecolor="black", lw=0.7, zorder=3
            )
        panel.vlines(median, row - 0.32, row + 0.32, "black", lw=1.6, zorder=3)
        jitter = np.random.default_rng(0).uniform(-0.2, 0.2, len(values))
        size = 4.5 if len(values) <= 30 else 2.5
        panel.plot(
            values, row + jitter, marker(style), color=colour(style), ms=size, mew=0, alpha=0.7
        )
    panel.use_sticky_edges = False
    label_rows(panel, labels, headings)
    panel.grid(axis="x")
    panel.set_xlabel(canvas.wrapped(axis, 60))
    return figure


def learning_curves(
    curves: Mapping[str, pd.DataFrame], models: Sequence[str], x_axis: str, y_axis: str
) -> Figure:
    """For each model, columns `share, estimate, lower, upper`."""
    figure, (panel,) = panels(3.2)
    keys = []
    for position, (model, curve) in enumerate(curves.items()):
        style = models.index(model)
        x = curve["share"] + 0.6 * (position - (len(curves) - 1) / 2)
        panel.vlines(x, curve["lower"], curve["upper"], colour(style), lw=0.8, alpha=0.6)
        panel.plot(x, curve["estimate"], color=colour(style), marker=marker(style), ls=dash(style))
        keys.append(_key(style, dash(style)))
    panel.set(xlabel=x_axis, ylabel=canvas.wrapped(y_axis), xlim=(0, 104))
    panel.grid(axis="y")
    canvas.legend(figure, keys, list(curves))
    return figure


def dots(table: pd.DataFrame, models: Sequence[str], axis: str) -> Figure:
    """A row for each index entry, and in it a percentage for each model's column."""
    labels = list(table.index)
    figure, (panel,) = panels(len(labels) * row_height(labels) + _MARGINS + _LEGEND)
    styles = [models.index(model) for model in table]
    for position, (style, model) in enumerate(zip(styles, table, strict=True)):
        rows = np.arange(len(table)) + 0.5 * ((position + 0.5) / len(styles) - 0.5)
        panel.plot(table[model], rows, marker(style), color=colour(style), mew=0, alpha=0.85)
    label_rows(panel, labels)
    panel.set(xlabel=axis, xlim=(-2, 102))
    panel.grid()
    canvas.legend(figure, [_key(style, "none") for style in styles], list(table))
    return figure


def class_labels(classes: Sequence[str]) -> tuple[list[str], list[str]]:
    """A confusion matrix's rows and columns, which are numbered where names would not fit."""
    if max(map(len, classes)) <= 48 // len(classes):
        return list(classes), list(classes)
    numbers = [f"({position + 1})" for position in range(len(classes))]
    return [f"{name} {number}" for name, number in zip(classes, numbers, strict=True)], numbers


def confusion(percentages: np.ndarray, classes: Sequence[str]) -> Figure:
    """True classes in rows."""
    size = len(classes)
    labels, headers = class_labels(classes)
    figure, (panel,) = panels(size * row_height(labels, min(0.45, 3 / size)) + _MARGINS)
    edges = np.arange(size + 1) - 0.5
    panel.pcolormesh(edges, edges, percentages, cmap="Blues", vmin=0, vmax=100, edgecolors="white")
    for (row, column), value in np.ndenumerate(percentages):
        if value >= 0.5:
            ink = "white" if value > 60 else "black"
            text = f"{value:.0f}"
            panel.text(
                column, row, text, ha="center", va="center", color=ink, size=min(8, 140 / size)
            )
    label_rows(panel, labels)
    panel.set_xticks(range(size), headers, size=min(8, 110 / size))
    panel.tick_params(length=0)
    panel.spines["bottom"].set_visible(False)
    panel.set(xlabel="predicted class", ylabel="true class")
    return figure


def _key(style: int, line: str) -> Line2D:
    return Line2D([], [], color=colour(style), marker=marker(style), ls=line)
