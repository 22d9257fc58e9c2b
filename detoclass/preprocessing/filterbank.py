"""Banks of triangular filters on a power spectrum (section 2.3). Frequencies are in Hz.

A bin stands for the interval around its frequency, and its weight in a filter is the triangle's
area over that interval. So a filter narrower than a bin is never empty, and each filter's weights
sum to one: its output is the mean power in its band.
"""

import functools
from dataclasses import dataclass
from typing import Literal

import numpy as np

from detoclass.errors import DetoclassError, check_number
from detoclass.preprocessing.durations import PAPER_RATE

Scale = Literal["log", "mel"]

LOWEST_HZ = 0.01

# Neighbouring filters share a matrix that spans only their own bins, which keeps a bank small.
_FILTERS_PER_MATRIX = 40


@dataclass(frozen=True)
class FilterBank:
    """The filters, as (first column, weights) of each matrix."""

    matrices: tuple[tuple[int, np.ndarray], ...]

    def power(self, squares: np.ndarray) -> np.ndarray:
        """`squared_spectrum` of (signals, frames, time) to power, (signals, frames, filters).

        NumPy multiplies a stack of matrices one at a time, so not even the rounding of a signal's
        result depends on the other signals.
        """
        parts = [squares[..., at : at + len(weights)] @ weights for at, weights in self.matrices]
        return parts[0] if len(parts) == 1 else np.concatenate(parts, axis=-1)


def squared_spectrum(frames: np.ndarray) -> np.ndarray:
    """The squares of each bin's real and imaginary part, of tapered float32 frames."""
    window = frames.shape[-1]
    # Any scaling but the default one keeps NumPy's transform in single precision.
    spectrum = np.fft.rfft(frames * taper(window), fast_length(window), norm="ortho")
    squares = spectrum.view(np.float32)
    return np.square(squares, out=squares)


@functools.lru_cache(maxsize=8)
def filter_bank(
    scale: Scale, filters: int, fmin: float, fmax: float, window: int, rate: float
) -> FilterBank:
    """The bank for `window` samples: its output is σ² for white noise."""
    length = fast_length(window)
    corners = band_corners(scale, filters, fmin, fmax) * length / rate
    matrices = []
    for first in range(0, filters, _FILTERS_PER_MATRIX):
        first_bin, weights = _triangles(corners[first : first + _FILTERS_PER_MATRIX + 2], length)
        # One row for the square of a bin's real part, and one for that of its imaginary part.
        matrices.append((2 * first_bin, np.repeat((length * weights).astype(np.float32), 2, 0)))
    return FilterBank(tuple(matrices))


def band_limits(
    fmin: float | None, fmax: float | None, rate: float, lowest: float = LOWEST_HZ
) -> dict[str, float]:
    """The settings `fmin` and `fmax`, checked. Unset, they scale with the rate."""
    fmin = min(round(5 * rate / PAPER_RATE, 2), 20) if fmin is None else fmin
    fmax = paper_fmax(rate) if fmax is None else fmax
    check_number("preprocessing.fmin", fmin, lowest, rate / 2)
    check_number("preprocessing.fmax", fmax, LOWEST_HZ, rate / 2)
    if fmax < 1.01 * fmin:
        raise DetoclassError(
            f"preprocessing.fmin={fmin:g} leaves no band below preprocessing.fmax={fmax:g}. "
            "Lower the first or raise the second."
        )
    return {"fmin": float(fmin), "fmax": float(fmax)}


def paper_fmax(rate: float) -> float:
    """The paper's 450 Hz, scaled to `rate`."""
    return round(450 * rate / PAPER_RATE, 2)


def band_corners(scale: Scale, filters: int, fmin: float, fmax: float) -> np.ndarray:
    """Filter i rises from corner i to corner i + 1, and falls to corner i + 2."""
    offset = {"log": 0.0, "mel": 700.0}[scale]
    return np.geomspace(fmin + offset, fmax + offset, filters + 2) - offset


def _triangles(corners: np.ndarray, length: int) -> tuple[int, np.ndarray]:
    """The first bin under the triangles, whose corners are in bins, and (bins, filters) areas."""
    first, last = int(corners[0] + 0.5), min(int(corners[-1] + 0.5), length // 2)
    borders = np.arange(first - 0.5, last + 1)[:, None]
    low, peak, high = corners[:-2], corners[1:-1], corners[2:]
    risen = (np.clip(borders, low, peak) - low) ** 2 / (peak - low)
    to_fall = (high - np.clip(borders, peak, high)) ** 2 / (high - peak)
    return first, np.diff(risen - to_fall, axis=0) / (high - low)


@functools.lru_cache(maxsize=256)
def fast_length(samples: int) -> int:
    """The first length from `samples` up with no prime factor but 2, a few 3s and a few 5s."""
    odd_parts = (1, 3, 5, 9, 15, 25)
    return min(odd << (-(-samples // odd) - 1).bit_length() for odd in odd_parts)


@functools.lru_cache(maxsize=8)
def taper(window: int) -> np.ndarray:
    """The symmetric Hamming window, with unit energy."""
    hamming = np.hamming(window)
    return (hamming / np.linalg.norm(hamming)).astype(np.float32)


@functools.lru_cache(maxsize=8)
def cosine_basis(bands: int, coefficients: int) -> np.ndarray:
    """The first columns of the orthonormal DCT-II, which turns log bands into a cepstrum."""
    basis = np.cos(np.pi / bands * np.outer(np.arange(bands) + 0.5, np.arange(coefficients)))
    return (basis / np.linalg.norm(basis, axis=0)).astype(np.float32)
