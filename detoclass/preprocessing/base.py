"""What every preprocessing offers."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from detoclass.segmentation.segment import Segment

Learned = dict[str, np.ndarray]


@dataclass(frozen=True)
class Preprocessing(ABC):
    """Signals to feature vectors. Subclasses are frozen dataclasses whose fields are config keys.

    `extract` is stateless, so it runs once per dataset. A preprocessing that also `learns` has a
    second stage, which is fitted on each training fold.
    """

    learns: ClassVar[bool] = False

    @abstractmethod
    def settings(self, rate: float) -> dict[str, Any]:
        """The keys that affect the result, checked, with lengths in samples and nothing unset.

        `type(self)(**self.settings(rate))` gives the same features as `self`.
        """

    @abstractmethod
    def width(self, rate: float) -> int:
        """The number of values that `extract` gives for a signal."""

    @abstractmethod
    def top_frequency(self, rate: float) -> float:
        """The highest frequency, in Hz, that the features describe."""

    @abstractmethod
    def extract(self, segments: Sequence[Segment], rate: float) -> np.ndarray:
        """Float32 (signals, width): the signals of each segment in turn, each row on its own."""

    def learn(self, extracted: np.ndarray, rate: float, seed: int) -> Learned:
        """Fit the second stage to the training signals."""
        return {}

    def encode(self, extracted: np.ndarray, rate: float, learned: Learned) -> np.ndarray:
        """Apply the second stage: float32 (signals, features)."""
        return extracted
