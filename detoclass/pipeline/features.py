"""From clips to the scaled feature vectors that a classifier sees, one row a signal."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from detoclass.data.clip import Clip, in_batches
from detoclass.preprocessing.base import Learned, Preprocessing
from detoclass.segmentation.segment import Segmentation

_BATCH_SAMPLES = 8_000_000

Extractor = tuple[Segmentation, Preprocessing]


def extract(
    clips: Iterable[Clip], extractors: Sequence[Extractor], rate: float
) -> list[np.ndarray]:
    """The stateless stage of several extractors, in one pass that holds few clips at a time."""
    parts: list[list[np.ndarray]] = [[] for _ in extractors]
    for batch in in_batches(clips, _BATCH_SAMPLES):
        segmentations = {segmentation for segmentation, _ in extractors}
        segments = {cut: [cut(clip) for clip in batch] for cut in segmentations}
        for part, (segmentation, preprocessing) in zip(parts, extractors, strict=True):
            part.append(preprocessing.extract(segments[segmentation], rate))
    return [np.concatenate(part) for part in parts]


@dataclass(frozen=True)
class Encoder:
    """The fitted stage: what the preprocessing learned, then scaling to [−1, 1] (section 4.1.1)."""

    preprocessing: Preprocessing
    rate: float
    learned: Learned
    centre: np.ndarray
    gain: np.ndarray

    @classmethod
    def fit(
        cls, preprocessing: Preprocessing, rate: float, extracted: np.ndarray, seed: int
    ) -> tuple[Self, np.ndarray]:
        """Fit to the training signals, and return their feature vectors too."""
        learned = preprocessing.learn(extracted, rate, seed)
        features = preprocessing.encode(extracted, rate, learned)
        low, high = features.min(axis=0), features.max(axis=0)
        half = (high - low) / 2
        # A feature that differs only by rounding carries nothing, and must not be magnified.
        varies = half > np.maximum(1e-6 * np.maximum(np.abs(low), np.abs(high)), 1e-30)
        gain = np.divide(1, half, out=np.zeros_like(half), where=varies)
        encoder = cls(preprocessing, rate, learned, low + half, gain)
        return encoder, encoder._scale(features)

    def __call__(self, extracted: np.ndarray) -> np.ndarray:
        return self._scale(self.preprocessing.encode(extracted, self.rate, self.learned))

    def _scale(self, features: np.ndarray) -> np.ndarray:
        scaled = features - self.centre
        scaled *= self.gain
        return scaled
