"""The studentized range of k normal means, for many values at once.

SciPy integrates afresh for each value, at about 10 ms, and a sweep has thousands of pairs. Here the
tail of the plain range is tabulated once for each k and then averaged over the estimate of σ. Both
integrands are smooth and vanish at their ends, where the trapezoid rule converges geometrically.
"""

import math
from functools import cache

import numpy as np
from scipy import interpolate, optimize, special

_WIDEST = 20.0  # No range of a few thousand standard normals gets here, to within 1e-37.
_TAIL = 1e-18


def range_sf(q: np.ndarray | float, k: int, df: float) -> np.ndarray:
    """P(Q > q) for `k` means and `df` error degrees of freedom, to about 1e-9."""
    scales, weights = _scales(df)
    ranges = np.minimum(np.multiply.outer(q, scales), _WIDEST)
    return np.minimum(np.exp(_log_tail(k)(ranges)) @ weights, 1.0)


@cache
def critical_range(level: float, k: int, df: float) -> float:
    """The q with P(Q ≤ q) = `level`."""
    log_q = optimize.brentq(lambda u: range_sf(math.exp(u), k, df) - (1 - level), -10, 20)
    return math.exp(log_q)


@cache
def _log_tail(k: int) -> interpolate.BSpline:
    """log P(range > w): given that the largest mean is z, not all the others lie above z − w."""
    z = np.arange(-8, 8 + _WIDEST / 2, 0.1)
    w = np.linspace(0, _WIDEST, 401)
    below = special.ndtr(z)
    largest = below ** (k - 1) * np.exp(-(z**2) / 2)
    with np.errstate(divide="ignore"):
        log_inside = np.log1p(-np.minimum(special.ndtr(z - w[:, None]) / below, 1))
    tail = -np.expm1((k - 1) * log_inside) @ largest / largest.sum()
    return interpolate.make_interp_spline(w, np.log(tail), k=5)


@cache
def _scales(df: float) -> tuple[np.ndarray, np.ndarray]:
    """Nodes and weights for s/σ, which is √(χ²/df), evenly spaced in its logarithm."""
    ends = special.gammaincinv(df / 2, _TAIL), special.gammainccinv(df / 2, _TAIL)
    low, high = np.log(2 * np.array(ends) / df) / 2
    u = np.linspace(low, high, max(64, int((high - low) / 0.03)))
    weights = np.exp(df * (u - np.expm1(2 * u) / 2))
    return np.exp(u), weights / weights.sum()
