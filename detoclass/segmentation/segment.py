"""What a segmentation hands to a preprocessing."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from detoclass.data.clip import Clip


@dataclass(frozen=True)
class Segment:
    """All the audio (signals, time) that features may read; beyond it they read zeros.

    Frames begin at the start point, `start`. The event itself is over at `end` (exclusive), which
    matters to features that describe it as a whole.
    """

    samples: np.ndarray
    start: int
    end: int


class Segmentation(Protocol):
    """A frozen dataclass whose fields are its config keys."""

    def __call__(self, clip: Clip) -> Segment: ...
