from dataclasses import replace

import numpy as np
import pytest

from detoclass.data.clip import Clip
from detoclass.segmentation.methods import Auto, Peak, Truncated


@pytest.fixture
def clip():
    """A pulse at 500 within the bounds, louder ones outside them, and a person's mark at 520."""
    samples = np.random.default_rng(0).normal(0, 0.001, (2, 1000)).astype(np.float32)
    samples[:, [100, 500, 900]] = [1, 0.2, 1]
    return Clip(samples, 1000, start=400, end=700, onset=520)


def test_truncated_can_read_only_the_event(clip):
    segment = Truncated()(clip)
    assert np.array_equal(segment.samples, clip.samples[:, 400:700])
    assert (segment.start, segment.end) == (0, 300)


def test_peak_starts_at_the_validated_onset_and_reads_on(clip):
    segment = Peak()(clip)
    assert np.array_equal(segment.samples, clip.samples)
    assert (segment.start, segment.end) == (520, 700)


def test_peak_without_an_onset_takes_the_suggestion_within_the_bounds(clip):
    assert Peak()(replace(clip, onset=None)).start == 500


def test_auto_ignores_the_validated_onset(clip):
    assert Auto()(clip).start == 500
