"""A description of the whole event, from its start point to its end, at any gain and length."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from detoclass.preprocessing.base import Preprocessing
from detoclass.preprocessing.descriptors import TINY, WIDTH, describe
from detoclass.preprocessing.filterbank import band_limits, default_fmin
from detoclass.preprocessing.frames import allocate
from detoclass.segmentation.segment import Segment

# A longer event is described piece by piece, which bounds the memory.
PIECE_S = 10.0
BATCH_SAMPLES = 1 << 16


@dataclass(frozen=True)
class Summary(Preprocessing):
    """Statistics of an event's timbre, envelope, texture and rhythm between `fmin` and `fmax`."""

    fmin: float | None = None
    fmax: float | None = None

    def settings(self, rate: float) -> dict[str, Any]:
        # Unlike a frame's bands, the mean spectrum has room for the low end at any rate.
        fmin = min(default_fmin(rate), 20) if self.fmin is None else self.fmin
        return band_limits(fmin, self.fmax, rate)

    def width(self, rate: float) -> int:
        return WIDTH

    def top_frequency(self, rate: float) -> float:
        return self.settings(rate)["fmax"]

    def extract(self, segments: Sequence[Segment], rate: float) -> np.ndarray:
        band = self.settings(rate)
        features, row = allocate(segments, WIDTH), 0
        for segment in segments:
            event = segment.samples[:, segment.start : segment.end]
            if event.shape[1] == 0:
                event = np.zeros((len(event), 1), np.float32)
            batch = max(BATCH_SAMPLES // event.shape[1], 1)
            for first in range(0, len(event), batch):
                signals = event[first : first + batch]
                features[row : row + len(signals)] = _over_pieces(signals, rate, **band)
                row += len(signals)
        return features


def _over_pieces(signals: np.ndarray, rate: float, fmin: float, fmax: float) -> np.ndarray:
    """The mean description of equal pieces, each weighted by its amplitude."""
    total, weights = np.zeros((len(signals), WIDTH)), np.zeros((len(signals), 1))
    for piece in np.array_split(signals, math.ceil(signals.shape[1] / (PIECE_S * rate)), axis=1):
        centred = piece.astype(np.float64, order="C")
        centred -= centred.mean(axis=1, keepdims=True)
        peak = np.abs(centred).max(axis=1, keepdims=True) + TINY
        groups = describe((centred / peak).astype(np.float32), rate, fmin, fmax)
        weight = centred.std(axis=1, keepdims=True) + TINY
        total += weight * np.concatenate(list(groups.values()), axis=1)
        weights += weight
    return total / weights
