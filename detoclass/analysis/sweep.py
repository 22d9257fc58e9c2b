"""What the columns of a results table mean, and its division into strata.

A *stratum* is the runs that were scored alike: one dataset version, algorithm version and set of
split settings. A *configuration* is a model with its settings, whatever the seed.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import pandas as pd

from detoclass.analysis.linear import Factors, sorted_levels

VERSIONS = ("dataset", "dataset_version", "algorithm_version")
FRACTION = "split.train_fraction"
FRAMES = ("preprocessing.frames", "frames", "n_frames")
BLOCKS = ("seed", "repeat", "fold")
BOOKKEEPING = ("run_id", "status", "error", "simulated")

_SPLITS = ("split", "protocol")
_COSTS = ("accuracy_sd", "seconds")
# Both in the order of the paper's tables, which is the order of a sequential ANOVA.
_HYPERPARAMETERS = ("kernel", "multiclass", "gen_weight", "learning_rate", "n_hidden")
_PREPROCESSING = (
    *("preprocessing", "segmentation", "frames", "n_frames", "window", "log"),
    *("hop", "filters", "fmin", "fmax", "lead", "sample_rate"),
)
_PREPROCESSING_GROUPS = ("data.", "segmentation.", "preprocessing.")

KNOWN = (
    *("model", "accuracy", *_COSTS, *VERSIONS, *_SPLITS, *BLOCKS, *BOOKKEEPING),
    *(*_HYPERPARAMETERS, *_PREPROCESSING),
)


@dataclass(frozen=True)
class Roles:
    """The columns of a table by what they do. `measured` ones look like results and are unused."""

    response: str
    strata: tuple[str, ...]
    blocks: tuple[str, ...]
    hyperparameters: tuple[str, ...]
    preprocessing: tuple[str, ...]
    measured: tuple[str, ...]
    has_models: bool

    @property
    def settings(self) -> tuple[str, ...]:
        return self.hyperparameters + self.preprocessing

    @property
    def ranks_models(self) -> bool:
        return self.has_models and self.response not in _COSTS


@dataclass(frozen=True, eq=False)
class Stratum:
    """`name` holds just enough of `keys` to tell the strata of one table apart."""

    keys: dict[str, str]
    name: str
    runs: pd.DataFrame

    @property
    def split(self) -> str:
        return self.keys.get("split", "")

    @property
    def version(self) -> tuple[str, ...]:
        return tuple(self.keys.get(column, "") for column in VERSIONS)

    @property
    def fraction(self) -> float:
        return float(self.keys.get(FRACTION) or 1)

    @property
    def curve(self) -> tuple[str, ...]:
        """What the strata of one learning curve share."""
        return tuple(value for column, value in self.keys.items() if column != FRACTION)


def is_result(column: str) -> bool:
    return column in ("accuracy", *_COSTS) or column.startswith("recall.")


def find_roles(table: pd.DataFrame, response: str) -> Roles:
    columns = [column for column in table if column != response]
    has_models = "model" in columns and any(name in table for name in ("accuracy", *_SPLITS))
    strata = [column for column in (*VERSIONS, *_SPLITS) if column in columns]
    strata += [column for column in columns if column.startswith("split.")]
    blocks = [column for column in BLOCKS if column in columns]
    taken = {*strata, *blocks, *BOOKKEEPING, *(["model"] if has_models else [])}
    rest = [column for column in columns if column not in taken and not is_result(column)]
    measured = [
        column
        for column in rest
        if not column.startswith(("model.", *_PREPROCESSING_GROUPS))
        and not (has_models and column in _PREPROCESSING)
        and table[column].nunique() > max(len(table) / 2, min(len(table) - 1, 8), 4)
    ]
    rest = [column for column in rest if column not in measured]
    preprocessing = [
        column
        for column in rest
        if column in _PREPROCESSING or column.startswith(_PREPROCESSING_GROUPS)
    ]
    hyperparameters = [column for column in rest if column not in preprocessing]
    return Roles(
        response,
        tuple(strata),
        tuple(blocks),
        _in_order(hyperparameters, _HYPERPARAMETERS),
        _in_order(preprocessing, _PREPROCESSING),
        tuple(measured),
        has_models,
    )


def divide(table: pd.DataFrame, columns: Sequence[str]) -> list[Stratum]:
    """The strata that `columns` define, by version, with grouped splits before random ones."""
    coded = Factors(table)
    cells = coded.cells(tuple(columns))
    keys = [{column: coded.text(column)[row] for column in columns} for row in cells.first_row]
    for one in keys:
        if "protocol" in one:
            one.setdefault("split", one["protocol"])
    strata = [
        Stratum(one, _name(one, keys), table[cells.of_row == cell]) for cell, one in enumerate(keys)
    ]
    return sorted(strata, key=lambda stratum: (stratum.version, stratum.split == "random"))


def model_order(models: Iterable[str]) -> list[str]:
    """The paper's two first, so that its ratios and differences keep their direction."""
    rank = {"svm": 0, "drbm": 1}
    return sorted(sorted_levels(models), key=lambda model: rank.get(model.lower(), 2))


def varied(runs: pd.DataFrame, columns: Sequence[str]) -> tuple[list[str], dict[str, str]]:
    """The `columns` that are factors in `runs`, and those that only follow another, with which.

    A setting that merely comes with a choice, as a degree does with the polynomial kernel, is
    neither.
    """
    coded = Factors(runs)
    factors: list[str] = []
    followers = {}
    for column in columns:
        levels = set(coded.text(column))
        if len(levels) < 2:
            continue
        leaders = [factor for factor in factors if coded.determines((factor,), column)]
        if len(levels - {""}) == 1 and coded.determines(tuple(factors), column):
            continue
        if not leaders:
            factors.append(column)
        elif not column.startswith(f"{leaders[0]}."):
            followers[column] = leaders[0]
    return factors, followers


def _in_order(columns: list[str], usual: tuple[str, ...]) -> tuple[str, ...]:
    rank = {name: position for position, name in enumerate(usual)}
    return tuple(sorted(columns, key=lambda name: rank.get(name.rpartition(".")[2], len(usual))))


def _name(keys: dict[str, str], everyone: list[dict[str, str]]) -> str:
    parts = []
    for column in sorted(keys, key=lambda name: (name not in VERSIONS, name not in _SPLITS)):
        value = keys[column]
        is_whole = column == FRACTION and float(value or 1) == 1
        is_news = value and not is_whole and any(other[column] != value for other in everyone)
        everyone = [other for other in everyone if other[column] == value]
        if column in _SPLITS:
            parts += [value] if value and value not in parts else []
        elif is_news:
            words = {
                "dataset": value,
                "dataset_version": f"version {value[:8]}",
                "algorithm_version": f"algorithm {value}",
            }
            parts.append(words.get(column, f"{column.removeprefix('split.')}={value}"))
    return ", ".join(parts)
