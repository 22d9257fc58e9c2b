"""Findings that set one stratum against another, always on the configurations that all ran."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from detoclass.analysis.standings import Standings
from detoclass.analysis.uncertainty import Interval


@dataclass(frozen=True)
class Leak:
    """A model's configurations under both splits; `gap` is random minus grouped."""

    model: str
    random: Standings
    grouped: Standings
    in_random: list[int]
    in_grouped: list[int]
    gap: Interval

    @property
    def random_accuracy(self) -> np.ndarray:
        return self.random.accuracy[self.in_random]

    @property
    def grouped_accuracy(self) -> np.ndarray:
        return self.grouped.accuracy[self.in_grouped]


@dataclass(frozen=True)
class Curve:
    """A model's mean accuracy at rising training fractions. `gain` is the last step's."""

    model: str
    steps: list[Standings]
    configurations: int
    points: list[Interval]
    gain: Interval


def find_leaks(standings: Sequence[Standings]) -> list[Leak]:
    leaks = []
    for grouped in standings:
        for random in standings:
            one, other = random.stratum, grouped.stratum
            if one.split != "random" or other.split == "random":
                continue
            if (one.version, one.fraction) != (other.version, other.fraction):
                continue
            for model in grouped.models:
                in_random, in_grouped = _shared([random, grouped], model)
                if in_random:
                    gap = random.minus(in_random, grouped, in_grouped)
                    leaks.append(Leak(model, random, grouped, in_random, in_grouped, gap))
    return leaks


def find_curves(standings: Sequence[Standings]) -> list[Curve]:
    families: dict[tuple[str, ...], list[Standings]] = {}
    for one in sorted(standings, key=lambda one: one.stratum.fraction):
        families.setdefault(one.stratum.curve, []).append(one)
    curves = []
    for family in families.values():
        for model in family[-1].models:
            steps = [step for step in family if model in step.models]
            shared = _shared(steps, model)
            if len(steps) > 1 and shared[0]:
                points = [step.mean(own) for step, own in zip(steps, shared, strict=True)]
                gain = steps[-1].minus(shared[-1], steps[-2], shared[-2])
                curves.append(Curve(model, steps, len(shared[0]), points, gain))
    return curves


def _shared(standings: Sequence[Standings], model: str) -> list[list[int]]:
    """For each stratum, where it has the configurations of `model` that all of them have."""
    keys = [
        key
        for key in standings[0].positions
        if key[0] == model and all(key in one.positions for one in standings)
    ]
    return [[one.positions[key] for key in keys] for one in standings]
