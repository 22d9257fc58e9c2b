"""One signature's audio. Multichannel arrays are (signals, time) throughout the package."""

import hashlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Clip:
    """An event with the audio around it that belongs to no other event.

    `samples` is float32, (signals, time). `start`, `end` (exclusive) and `onset` index its time
    axis; `onset` is None unless a person validated one. `offset_s` is the time of sample 0 in
    the file.
    """

    samples: np.ndarray
    rate: float
    start: int
    end: int
    onset: int | None = None
    offset_s: float = 0.0

    def digest(self) -> str:
        """Equal for identical samples, wherever the event's bounds lie in them."""
        signals = sorted(hashlib.sha256(signal.tobytes()).digest() for signal in self.samples)
        return hashlib.sha256(b"".join(signals)).hexdigest()[:32]


def in_batches(clips: Iterable[Clip], samples: int) -> Iterator[list[Clip]]:
    """`clips` in order, in lists that each end once they hold `samples` over all their signals."""
    batch: list[Clip] = []
    size = 0
    for clip in clips:
        batch.append(clip)
        size += clip.samples.size
        if size >= samples:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch
