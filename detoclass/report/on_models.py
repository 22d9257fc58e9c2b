"""Sections on the models: Table 1, the best sets compared, and sensitivity to preprocessing."""

import math
from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd

from detoclass.analysis.results import Analysis
from detoclass.analysis.robustness import Sensitivity
from detoclass.analysis.standings import Standings
from detoclass.report import figures
from detoclass.report.document import SMALL_SWEEP, Block, Gap, Plot, Table
from detoclass.report.wording import (
    NONE,
    Wording,
    digits,
    interval_note,
    joined,
    no_interval,
    p_value,
    ratio_span,
    titled,
    unit,
)

_RANKED = 10
_RATIOS_IN_TERMINAL = 15
_RUNS = {"best": "best of each", "best_set": "best sets", "all": "all"}


def best_results(analysis: Analysis, words: Wording) -> Iterator[Block]:
    if any(len(one.table) > len(one.models) for one in analysis.standings):
        yield (
            "A model’s best set is the configurations that Tukey’s test cannot separate from its "
            f"best at {words.risk}. The median is that set’s. Both figures were picked on test "
            "scores, so both are optimistic."
        )
    rows = [
        [
            standings.stratum.name,
            row.model,
            f"{row.best_set:,} of {row.configurations:,}",
            words.value(row.best),
            _or_why(words.value_span(row.best_lower, row.best_upper), standings),
            words.value(row.median),
            _or_why(words.value_span(row.median_lower, row.median_upper), standings),
        ]
        for standings in analysis.standings
        for row in standings.summary.itertuples()
    ]
    interval = f"{words.confidence} interval"
    columns = ["split", "model", "best set", "best", interval, "median", interval]
    cells = pd.DataFrame(rows, columns=columns)
    note = interval_note(*analysis.standings)
    yield Table("summary", f"Best and median {words.response}", cells, 2, note, brief=cells)
    for standings in analysis.standings:
        if len(standings.table) > len(standings.models):
            yield _ranking(standings, words)


def _ranking(standings: Standings, words: Wording) -> Table:
    settings, name = words.settings(standings), standings.stratum.name
    top = np.argsort(-standings.accuracy, kind="stable")[:_RANKED]
    rows = [
        [
            standings.table["model"][position],
            settings[position] or NONE,
            words.value(standings.accuracy[position]),
            _or_why(words.value_span(found.lower, found.upper), standings),
        ]
        for position in top
        for found in [standings.intervals[position]]
    ]
    columns = ["model", "settings", words.roles.response, f"{words.confidence} interval"]
    return Table(
        f"ranking {name}",
        titled(f"The {len(top)} best configurations", name),
        pd.DataFrame(rows, columns=columns),
        labels=2,
        note=f"{interval_note(standings)} All are in configurations.csv.",
        folded=True,
    )


def _or_why(span: str, standings: Standings) -> str:
    if span != NONE or standings.scores is None:
        return span
    return f"too few {unit(standings.stratum)}s"


def comparison(analysis: Analysis, words: Wording) -> Iterator[Block]:
    compared = [one for one in analysis.standings if len(one.models) > 1]
    if not compared:
        yield Gap("No split was run with more than one model.", "model=svm,drbm")
        return
    yield (
        "The paired interval asks whether a difference would hold on other recordings, and is the "
        "one to trust. The p-values are the paper’s: they treat runs on one dataset as "
        "independent, so they speak only of these recordings."
    )
    for standings in compared:
        name, table = standings.stratum.name, standings.comparison
        sets = {
            model: words.scale * standings.accuracy[standings.best_set(model)]
            for model in standings.models
        }
        yield Plot(
            f"best-sets {name}",
            f"{titled('Each model’s best set', name)}. A point is a configuration and the bar "
            "their median. A box spans the quartiles, and whiskers reach the last point within "
            "1.5 box lengths.",
            partial(figures.boxes, {"": sets}, analysis.models, words.axis),
        )
        why_not = no_interval(standings)
        rows = [
            [
                f"{row.model} − {row.versus}",
                _RUNS[row.runs],
                words.difference(row.diff),
                _or_why(words.difference_span(row.paired_lower, row.paired_upper), standings),
                words.difference_span(row.lower, row.upper),
                p_value(row.p),
            ]
            for row in table.itertuples()
        ]
        columns = [
            "models",
            "configurations",
            "difference",
            "paired interval",
            "Welch interval",
            "p",
        ]
        yield Table(
            f"comparison {name}",
            titled(f"Differences in mean {words.response}{words.in_points}", name),
            pd.DataFrame(rows, columns=columns),
            labels=2,
            note=f"Intervals are at {words.confidence}. “All” depends on what each model was given "
            "to try." + f" No paired intervals: {why_not}." * bool(why_not),
            folded=len(standings.models) > 3,
        )
        rows = [
            [
                f"{row.model} against {row.versus}",
                words.difference(row.median_diff),
                p_value(row.median_p),
                digits(row.variance_ratio, 3),
                ratio_span(row.variance_lower, row.variance_upper),
                p_value(row.variance_p),
            ]
            for row in table.itertuples()
            if row.runs == "best_set" and not math.isnan(row.median_p)
        ]
        columns = ["models", "median difference", "p", "variance ratio", "interval", "p"]
        if rows:
            yield Table(
                f"spread {name}",
                titled("Medians and variances of the best sets", name),
                pd.DataFrame(rows, columns=columns),
                note="Medians by Mood’s test, and variances by the F-test.",
                folded=len(standings.models) > 3,
            )


def sensitivity(analysis: Analysis, words: Wording) -> Iterator[Block]:
    if not analysis.ratios and not analysis.mixed:
        yield Gap(
            "A variance ratio needs two models that ran the same preprocessing settings, at least "
            "two of them, with results that differ.",
            f"model=svm,drbm {SMALL_SWEEP}",
            in_terminal=len(analysis.models) > 1,
        )
        return
    yield (
        "With each model’s hyperparameters accounted for, what variation remains is due to "
        "preprocessing. A variance ratio above 1 means that the first model is the more sensitive."
    )
    if analysis.ratios:
        names = [joined(one.strata[0].name, one.segmentation) for one in analysis.ratios]
        yield _ratios("variance-ratio", "Variance ratio (eq. 17)", analysis.ratios, names, words)
        yield _residuals("residuals", "eq. 17", analysis.ratios, names, analysis, words)
    if analysis.mixed:
        names = ["; ".join(stratum.name for stratum in one.strata) for one in analysis.mixed]
        yield (
            "The mixed model takes splits and segmentations together. It gives both models the "
            "same mean for each segmentation, split and number of frames, and each combination of "
            "hyperparameters a random intercept. Its interval is approximate."
        )
        yield _ratios("mixed-model", "Variance ratio (mixed model)", analysis.mixed, names, words)
        yield _residuals(
            "residuals-mixed", "the mixed model", analysis.mixed, names, analysis, words
        )


def _ratios(
    name: str, caption: str, found: list[Sensitivity], names: list[str], words: Wording
) -> Table:
    rows = [
        [
            where or "all",
            " / ".join(one.residuals),
            f"{one.test.df_num}, {one.test.df_den}",
            digits(one.test.ratio, 3),
            ratio_span(one.test.lower, one.test.upper),
            p_value(one.test.p),
            f"{one.left_out:,}",
        ]
        for where, one in zip(names, found, strict=True)
    ]
    columns = ["runs", "models", "df", "ratio", f"{words.confidence} interval", "p", "left out"]
    cells, note = pd.DataFrame(rows, columns=columns), ""
    if any(one.left_out for one in found):
        note = "Left out are configurations whose preprocessing the other model did not run."
    else:
        cells = cells.drop(columns="left out")
    return Table(name, caption, cells, labels=2, note=note, brief=cells.head(_RATIOS_IN_TERMINAL))


def _residuals(
    name: str,
    source: str,
    found: list[Sensitivity],
    names: list[str],
    analysis: Analysis,
    words: Wording,
) -> Plot:
    groups: dict[str, dict[str, np.ndarray]] = {}
    for where, one in zip(names, found, strict=True):
        for model, errors in one.residuals.items():
            groups.setdefault(where, {}).setdefault(model, words.scale * errors)
    caption = f"Residuals of {source}. The wider the spread, the more sensitive the model."
    if len(analysis.models) > 2:
        caption += " Each model is shown as in the first pair that has it."
    axis = f"residual {words.response}{words.in_points}"
    return Plot(name, caption, partial(figures.boxes, groups, analysis.models, axis))
