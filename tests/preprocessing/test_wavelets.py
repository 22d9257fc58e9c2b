import numpy as np
import pytest

from detoclass.preprocessing.wavelets import Haar, Sym6
from detoclass.segmentation.segment import Segment


def power(kind, signal, **settings):
    segment = Segment(np.array([signal], np.float32), 0, len(signal))
    return kind(frames=1, window=len(signal), log=False, **settings).extract([segment], 1024.0)[0]


def test_haar_on_a_worked_example():
    # Details (−2, −2, 2, 0)/√2, then (−12, 4)/2, then 8/√8; the approximation is 56/√8.
    energies = [6, 40, 8, 392]
    np.testing.assert_allclose(
        8 * power(Haar, [4, 6, 10, 12, 8, 6, 5, 5], levels=3), energies, 1e-5
    )


@pytest.mark.parametrize("kind", [Haar, Sym6])
@pytest.mark.parametrize("window", [8, 256, 2045])
def test_the_levels_share_out_the_frames_power(kind, window):
    signal = np.random.default_rng(0).normal(size=window)
    assert power(kind, signal).sum() == pytest.approx(np.mean(signal**2), rel=1e-5)


@pytest.mark.parametrize("level", range(4))
def test_sym6_keeps_a_tone_in_its_octave_better_than_haar(level):
    tone = np.sqrt(2) * np.sin(2 * np.pi * 362 / 2**level * np.arange(4096) / 1024)
    assert power(Haar, tone).argmax() == level
    assert power(Sym6, tone)[level] > max(power(Haar, tone)[level], 0.85)
