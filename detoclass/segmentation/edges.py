"""The Fourier edge detector of section 2.2, and the onset that it suggests.

The paper names only the idea, from Engelberg (2008): weight the spectrum by i·sign(k)·σ(|k|),
invert it, and a jump in the signal becomes a peak. Arrays are (signals, time).
"""

import functools

import numpy as np

# The shortest spans are given in samples too, since at 1 kHz two samples are no estimate.
RISE_S, RISE_SAMPLES = 0.002, 4  # Edge power over this span after a sample...
QUIET_S, QUIET_SAMPLES = 0.03, 60  # ...is compared with that over this span before it.
LOUD_S = 0.02  # The event is where the edge power over this span is greatest,
LEAD_S = 0.3  # and it arrived at most this long before, since an echo can be the louder.
PEAK_S = 0.004  # The main peak is this close behind the arrival.
SAME_S = 0.01  # Candidates this close together are one.
FLOOR = 1e-4  # Power below this share of the greatest is silence, so hiss after zeros is no edge.

_MARGIN = 32
_PIECE = 2**16 - 4 * _MARGIN


def edge_signal(samples: np.ndarray) -> np.ndarray:
    """A signal that peaks where `samples` jump, with the sign of the jump."""
    length = samples.shape[1]
    size = _fast_size(length + _MARGIN)
    padded = np.empty((len(samples), size), dtype=np.float32)
    padded[:, :length] = samples
    # A smooth return from the last value to the first, so that the wrap-around is no edge.
    back = np.sin(np.arange(size - length, dtype=np.float32) * (np.pi / 2 / (size - length))) ** 2
    padded[:, length:] = samples[:, -1:] + (samples[:, :1] - samples[:, -1:]) * back
    spectrum = np.fft.rfft(padded, norm="ortho")
    spectrum *= _weights(size)
    return np.fft.irfft(spectrum, size, norm="ortho")[:, :length]


def suggest_onset(
    samples: np.ndarray, rate: float, start: int = 0, end: int | None = None
) -> tuple[int, float]:
    """The main peak at the event's arrival, from `start` up to `end`, and a certainty from 0 to 1.

    The arrival is the sharpest rise in edge power shortly before the loudest edges. Certainty is
    the share by which that rise exceeds the sharpest one elsewhere. Audio before `start` serves
    only as the background against which a rise is measured.
    """
    rise = max(round(RISE_S * rate), RISE_SAMPLES)
    quiet = max(round(QUIET_S * rate), QUIET_SAMPLES)
    first = max(start - quiet, 0)
    samples = samples[:, first:end]
    skipped = start - first
    if samples.shape[1] <= skipped:
        return start, 0.0
    energy = np.concatenate([[0.0], np.cumsum(_edge_power(samples), dtype=np.float64)])
    after = _mean_after(energy, rise)
    strongest = after[skipped:].max()
    if not strongest > 0:
        return start, 0.0
    ratio = (after / (_mean_before(energy, after, quiet, rise) + FLOOR * strongest))[skipped:]

    loud = max(round(LOUD_S * rate), rise)
    loudest = int(_mean_after(energy, loud)[skipped:].argmax())
    earliest = max(loudest - round(LEAD_S * rate), 0)
    arrival = earliest + int(ratio[earliest : loudest + loud].argmax())

    same = max(round(SAME_S * rate), rise)
    rival = max(
        ratio[: max(arrival - same, 0)].max(initial=1), ratio[arrival + same :].max(initial=1)
    )
    certainty = 1 - rival / max(ratio[arrival], rival)
    peak = _main_peak(samples, skipped + arrival, rise + round(PEAK_S * rate))
    return first + peak, float(certainty)


def _edge_power(samples: np.ndarray) -> np.ndarray:
    """The squared edge signal, summed over signals. Long audio is transformed piece by piece."""
    power = np.empty(samples.shape[1], dtype=np.float64)
    for begin in range(0, len(power), _PIECE):
        lead = min(begin, _MARGIN)
        piece = samples[:, begin - lead : begin + _PIECE + _MARGIN]
        edges = edge_signal(piece - piece[:, :1])[:, lead : lead + _PIECE].astype(np.float64)
        power[begin : begin + _PIECE] = np.einsum("st,st->t", edges, edges)
    return power


def _mean_after(energy: np.ndarray, span: int) -> np.ndarray:
    """Mean power over the `span` samples from each one on, given the cumulative `energy`."""
    total = energy[-1] - energy[:-1]
    total[:-span] = energy[span:-1] - energy[: -span - 1]
    return total / span


def _mean_before(energy: np.ndarray, typical: np.ndarray, span: int, weight: int) -> np.ndarray:
    """Mean power over the `span` samples before each one.

    Near the beginning there are fewer, so the lower quartile of `typical` counts as `weight` more.
    """
    mean = np.empty(len(energy) - 1)
    mean[span:] = (energy[span:-1] - energy[: -span - 1]) / span
    head = min(span, len(mean))
    few = typical[::weight]
    usual = np.partition(few, len(few) // 4)[len(few) // 4]
    mean[:head] = (energy[:head] + usual * weight) / np.arange(weight, head + weight)
    return mean


def _main_peak(samples: np.ndarray, arrival: int, span: int) -> int:
    """Where, within `span` of `arrival`, the signals are furthest from their level before it."""
    swing = samples[:, arrival : arrival + span] - samples[:, max(arrival - 1, 0), None]
    return arrival + int(np.abs(swing).sum(axis=0).argmax())


@functools.lru_cache(maxsize=32)
def _weights(size: int) -> np.ndarray:
    """i·σ(k) for k ≥ 0, with σ = √sin(πk/K): zero at both ends of the band, so nothing rings."""
    sigma = np.sqrt(np.abs(np.sin(np.linspace(0, np.pi, size // 2 + 1))))
    return (1j * sigma).astype(np.complex64)


def _fast_size(least: int) -> int:
    """The next of 4, 5, 6 or 8 times a power of two."""
    unit = 1 << (least.bit_length() - 3)
    return unit * next(factor for factor in (4, 5, 6, 8) if factor * unit >= least)
