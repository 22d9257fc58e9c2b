"""The CSV files: every figure at full precision, in rows that name their stratum."""

from collections.abc import Iterable

import pandas as pd

from detoclass.analysis import anova, tukey
from detoclass.analysis.results import Analysis
from detoclass.analysis.robustness import Sensitivity
from detoclass.analysis.standings import Standings
from detoclass.analysis.sweep import FRACTION, VERSIONS
from detoclass.analysis.uncertainty import Interval

# These three are written even when they have no rows, so that a script can count on them.
_ALWAYS = {
    "anova": anova.COLUMNS,
    "tukey": tukey.COLUMNS,
    "variance_ratio": ["split", "segmentation", "ratio", "lower", "upper", "p"],
}
NAMES = (
    *_ALWAYS,
    *("mixed_model", "summary", "expected", "configurations", "comparison", "leak"),
    *("learning_curve", "by_group", "confusion", "hard_signatures"),
)


def records(analysis: Analysis) -> dict[str, pd.DataFrame]:
    tables: dict[str, list[pd.DataFrame]] = {name: [] for name in NAMES}

    def add(name: str, keys: dict[str, str], rows: pd.DataFrame | Iterable[dict]) -> None:
        frame = pd.DataFrame(rows).reset_index(drop=True)
        if len(frame):
            tables[name].append(pd.concat([pd.DataFrame(keys, frame.index), frame], axis=1))

    for effects in analysis.effects:
        add("anova", effects.keys, effects.anova)
        add("tukey", effects.keys, effects.pairs)
    for one in analysis.ratios:
        keys = {"split": ""} | one.strata[0].keys
        add("variance_ratio", keys, [{"segmentation": one.segmentation} | _ratio(one)])
    for one in analysis.mixed:
        assert one.mixed is not None
        keys = {key: value for key, value in one.strata[0].keys.items() if key in VERSIONS}
        fit = {
            name: getattr(one.mixed, name) for name in ("var_h", "var_residual", "reml_criterion")
        }
        add(
            "mixed_model",
            keys,
            [{"strata": "; ".join(s.name for s in one.strata)} | _ratio(one) | fit],
        )
    for standings in (*analysis.standings, *analysis.early_steps):
        for name, rows in _of_stratum(standings):
            add(name, standings.stratum.keys, rows)
    for leak in analysis.leaks:
        row = {
            "model": leak.model,
            "configurations": len(leak.in_random),
            "random": leak.random_accuracy.mean(),
            "grouped": leak.grouped_accuracy.mean(),
        }
        add("leak", leak.grouped.stratum.keys, [row | _limits("diff", leak.gap)])
    for curve in analysis.curves:
        for step, point in zip(curve.steps, curve.points, strict=True):
            keys = step.stratum.keys | {FRACTION: f"{step.stratum.fraction:g}"}
            row = {"model": curve.model, "configurations": curve.configurations}
            add("learning_curve", keys, [row | _limits(analysis.roles.response, point)])
    empty = {name: pd.DataFrame(columns=columns) for name, columns in _ALWAYS.items()}
    return empty | {name: pd.concat(parts) for name, parts in tables.items() if parts}


def _of_stratum(standings: Standings) -> Iterable[tuple[str, pd.DataFrame | list[dict]]]:
    yield "summary", standings.summary
    yield "comparison", standings.comparison
    configurations = standings.table.assign(
        lower=[found.lower for found in standings.intervals],
        upper=[found.upper for found in standings.intervals],
        in_best_set=standings.in_best_set,
        run_ids=[" ".join(run_ids) for run_ids in standings.run_ids],
    )
    yield "configurations", configurations.sort_values(standings.roles.response, ascending=False)
    outcomes = standings.outcomes
    if outcomes is None or standings.scores is None:
        return
    if standings.expected is not None:
        label, fewest = standings.scores.fewest_groups
        row = {"configurations": len(standings.table), "best": standings.accuracy.max()}
        scarcest = {"scarcest_class": label, "its_groups": fewest}
        yield "expected", [row | _limits("expected", standings.expected) | scarcest]
    for model in standings.models:
        runs = standings.run_ids[standings.best(model)]
        for column in outcomes.groupings:
            groups = outcomes.by_group(runs, column)
            yield "by_group", groups.assign(model=model, by=column)[["model", "by", *groups]]
        confusion = outcomes.confusion(runs)
        yield (
            "confusion",
            [
                {
                    "model": model,
                    "label": label,
                    "predicted": predicted,
                    "signatures": confusion[i, j],
                }
                for i, label in enumerate(outcomes.classes)
                for j, predicted in enumerate(outcomes.classes)
            ],
        )
    yield "hard_signatures", outcomes.hardest


def _limits(name: str, found: Interval) -> dict[str, float]:
    return {name: found.estimate, "lower": found.lower, "upper": found.upper}


def _ratio(one: Sensitivity) -> dict[str, object]:
    (top, x), (bottom, y) = one.residuals.items()
    sizes = {"n_num": len(x), "n_den": len(y), "left_out": one.left_out}
    return {"numerator": top, "denominator": bottom, **vars(one.test), **sizes}
