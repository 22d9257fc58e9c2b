"""A description of the whole event, from its start point to its end, at any gain and length.

Arrays are (signals, frames, ...) until they are summarised over frames. A level is the natural
logarithm of a power. Every feature is a logarithm, a share or a correlation, so that none has the
heavy tail that would spoil the [-1, 1] scaling.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.fft import irfft, rfft

from detoclass.preprocessing.base import Preprocessing
from detoclass.preprocessing.filterbank import (
    band_corners,
    band_limits,
    band_power,
    cosine_basis,
    default_fmin,
    fast_length,
    filter_bank,
    power_spectrum,
)
from detoclass.preprocessing.frames import allocate, framed
from detoclass.segmentation.segment import Segment

WIDTH = 172
BANDS, WIDE_BANDS = 32, 4
HOP_S = 0.01
# Windows for clicks, for timbre and for the low end of the spectrum: seconds, and least samples.
SHORT, MEDIUM, LONG = (0.004, 16), (0.032, 64), (0.256, 256)
# 70 dB below the loudest part, so that digital silence is no further from sound than a quiet room.
FLOOR = 1e-7
# A frame counts less the quieter it is, and not at all from 50 dB below the loudest.
ACTIVE_RANGE = math.log(1e5)
# A longer event is described piece by piece, which bounds the memory.
PIECE_S = 10.0
BATCH_SAMPLES = 1 << 16
_TINY = 1e-30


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
        centred = piece - piece.mean(axis=1, keepdims=True, dtype=np.float64)
        peak = np.abs(centred).max(axis=1, keepdims=True) + _TINY
        groups = describe((centred / peak).astype(np.float32), rate, fmin, fmax)
        weight = centred.std(axis=1, keepdims=True) + _TINY
        total += weight * np.concatenate(list(groups.values()), axis=1)
        weights += weight
    return total / weights


def describe(signals: np.ndarray, rate: float, fmin: float, fmax: float) -> dict[str, np.ndarray]:
    """The features of float32 (signals, time) with no offset and a peak of 1, group by group."""
    window = _window(MEDIUM, rate)
    lowest = min(max(fmin, 1.5 * rate / window), fmax / 1.01)
    spectra = power_spectrum(_frames(signals, window, max(round(HOP_S * rate), 1)))
    power = band_power(filter_bank("log", BANDS, lowest, fmax, window, rate), spectra)
    widths = np.diff(band_corners("log", BANDS, lowest, fmax)[1:])
    energy = power @ (widths / widths.sum()).astype(np.float32)
    loudest = energy.max(axis=1, keepdims=True) + _TINY
    energy, power = energy / loudest, power / loudest[..., None]

    top = max(int(fmax * window / rate), 16) + 1
    bottom = min(int(lowest * window / rate), top - 16)
    bins = spectra[bottom:top].transpose(1, 2, 0).copy() * (window / loudest[..., None]) + FLOOR

    activity = _activity(np.log(energy + FLOOR))
    active, loud = _shares(activity), _shares(energy)
    levels, bin_levels = np.log(power + FLOOR), np.log(bins)
    cepstra = levels @ cosine_basis(BANDS, 13)
    return {
        "spectrum": _spectrum(signals, rate, fmin, fmax),
        "cepstra": _cepstra(cepstra, active),
        "change": _change(cepstra[..., :8], _widen(levels), activity),
        "envelope": _envelope(signals, energy, activity),
        "flatness": _flatness(bins, bin_levels, active, loud),
        "pitch": _pitch(bins, bottom, window, active, loud),
        "partials": _partials(bin_levels, active, loud),
        "modulation": _modulation(_widen(power)),
        "rhythm": _rhythm(power),
        "clicks": _clicks(signals, rate, fmin, fmax),
    }


def _spectrum(signals: np.ndarray, rate: float, fmin: float, fmax: float) -> np.ndarray:
    """The cepstrum of the event's mean spectrum, on windows long enough for a blast's low end."""
    window = _window(LONG, rate)
    spectra = power_spectrum(_frames(signals, window, window // 4)).mean(axis=2, keepdims=True)
    power = band_power(filter_bank("log", BANDS, fmin, fmax, window, rate), spectra)
    return (_relative_levels(power) @ cosine_basis(BANDS, 20))[:, 0]


def _cepstra(cepstra: np.ndarray, active: np.ndarray) -> np.ndarray:
    """The mean and spread of the timbre."""
    mean, spread = _moments(cepstra, active)
    return np.hstack([mean, np.log(spread + 0.1)])


def _change(cepstra: np.ndarray, levels: np.ndarray, activity: np.ndarray) -> np.ndarray:
    """Over 10, 40 and 160 ms: how far the timbre moves, and whether bands rise faster than fall."""
    features = []
    for lag in (1, 4, 16):
        weights = _shares(np.maximum(activity, _later(activity, lag)))
        features.append(np.log(_mean(np.abs(_later(cepstra, lag) - cepstra), weights) + 0.05))
        features.append(_asymmetry(_later(levels, lag) - levels, weights))
    return np.hstack(features)


def _envelope(signals: np.ndarray, energy: np.ndarray, activity: np.ndarray) -> np.ndarray:
    """Quantiles of the level, the event's duration and density, and the waveform's peakedness."""
    frames = energy.shape[1]
    ranks = (frames * np.array([0.1, 0.25, 0.5, 0.75, 0.9])).astype(int)
    seconds = HOP_S * np.arange(frames, dtype=np.float32)
    _, spread_s = _moments(seconds[None, :, None], _shares(energy))
    squares = np.square(signals)
    power = squares.mean(axis=1) + FLOOR
    kurtosis = np.square(squares).mean(axis=1) / power**2
    positive = [
        np.sort(energy, axis=1)[:, ranks] + FLOOR,
        spread_s + HOP_S,
        energy.sum(axis=1) + 1,
        energy.mean(axis=1) + FLOOR,
        power,
        kurtosis + 1,
    ]
    return np.column_stack([np.log(np.column_stack(positive)), activity.mean(axis=1)])


def _flatness(
    bins: np.ndarray, levels: np.ndarray, active: np.ndarray, loud: np.ndarray
) -> np.ndarray:
    """Noise against tones: the geometric over the arithmetic mean, in the top octaves and below."""
    borders = bins.shape[-1] * np.array([0, 1, 2, 4, 8]) // 8
    counts = np.diff(borders).astype(np.float32)
    arithmetic = np.log(np.add.reduceat(bins, borders[:-1], axis=-1) / counts)
    geometric = np.add.reduceat(levels, borders[:-1], axis=-1) / counts
    peakedness = np.log(arithmetic - geometric + 0.1)
    return np.hstack([*_moments(peakedness, active), _mean(peakedness, loud)])


def _pitch(
    bins: np.ndarray, bottom: int, window: int, active: np.ndarray, loud: np.ndarray
) -> np.ndarray:
    """How periodic a frame is, and its log period, from the autocorrelation past its first zero."""
    magnitudes = np.zeros((*bins.shape[:2], window // 2 + 1), np.complex64)
    magnitudes[..., bottom : bottom + bins.shape[-1]] = np.sqrt(bins)
    correlation = irfft(magnitudes, window)[..., : window // 2]
    correlation = correlation / correlation[..., :1]
    first_zero = (correlation < 0).argmax(axis=-1, keepdims=True)
    peaks = np.maximum(correlation, 0) * (np.arange(window // 2) >= first_zero)
    # A mean over the high peaks, since the single highest one jumps at the slightest change.
    votes = np.square(np.square(peaks))
    log_lags = np.log(np.arange(1, window // 2 + 1, dtype=np.float32))
    period = votes @ log_lags / (votes.sum(axis=-1) + 1e-6)
    pitch = np.stack([peaks.max(axis=-1), period], axis=-1)
    return np.hstack([*_moments(pitch, active), *_moments(pitch, loud)])


def _partials(levels: np.ndarray, active: np.ndarray, loud: np.ndarray) -> np.ndarray:
    """How much of the spectrum's fine structure is still there 20, 40 and 160 ms later."""
    fine = levels[..., 2:-2] - 0.5 * (levels[..., :-4] + levels[..., 4:])
    fine /= np.sqrt(np.vecdot(fine, fine))[..., None] + 0.1
    lasting = np.stack([np.vecdot(fine, _later(fine, lag)) for lag in (2, 4, 16)], axis=-1)
    return np.hstack([_mean(lasting, active), _mean(lasting, loud)])


def _modulation(power: np.ndarray) -> np.ndarray:
    """How deeply each wide band's amplitude varies, at what rates, and in step with which bands."""
    amplitude = np.sqrt(power + FLOOR).transpose(0, 2, 1).copy()
    swing = amplitude / amplitude.mean(axis=-1, keepdims=True) - 1
    frames = swing.shape[-1]
    length = fast_length(max(frames, 256))
    spectrum = np.square(np.abs(rfft(swing, length, norm="ortho"))) / frames
    borders = np.round(np.array([0, 1, 2, 4, 8, 16, 32]) * HOP_S * length).astype(int)
    octaves = np.add.reduceat(spectrum, borders, axis=-1)
    depth = octaves.sum(axis=-1) + 1e-3
    shares = np.log(octaves / depth[..., None] + 1e-3).reshape(len(power), -1)
    unit = swing / np.sqrt(np.vecdot(swing, swing) + 1e-3)[..., None]
    together = [np.vecdot(unit[:, band, None], unit[:, :band]) for band in range(1, WIDE_BANDS)]
    return np.hstack([shares, np.log(depth), *together])


def _rhythm(power: np.ndarray) -> np.ndarray:
    """How regularly onsets recur after 40 to 120 ms, 120 to 400 ms and 400 to 1,500 ms."""
    loudness = np.sqrt(np.sqrt(power + FLOOR))
    onsets = np.maximum(_later(loudness, 1) - loudness, 0).mean(axis=-1)
    onsets -= onsets.mean(axis=1, keepdims=True)
    length = fast_length(onsets.shape[1] + 150)
    correlation = irfft(np.square(np.abs(rfft(onsets, length))), length)[:, :150]
    return np.maximum.reduceat(correlation, [4, 12, 40], axis=1) / (correlation[:, :1] + 1e-6)


def _clicks(signals: np.ndarray, rate: float, fmin: float, fmax: float) -> np.ndarray:
    """The size, asymmetry and kurtosis of each wide band's steps in level, 2 ms apart."""
    window = _window(SHORT, rate)
    lowest = min(max(fmin, rate / window), fmax / 1.01)
    bank = filter_bank("log", WIDE_BANDS, lowest, fmax, window, rate)
    spectra = power_spectrum(_frames(signals, window, window // 2))
    levels = _relative_levels(band_power(bank, spectra))
    weights = _shares(_activity(levels.max(axis=-1)))
    steps = _later(levels, 1) - levels
    size = _mean(np.square(steps), weights) + 1e-3
    kurtosis = _mean(np.square(np.square(steps)), weights) / size**2
    return np.hstack([np.log(size), _asymmetry(steps, weights), np.log(kurtosis + 1)])


def _window(size: tuple[float, int], rate: float) -> int:
    seconds, least = size
    return fast_length(max(round(seconds * rate), least))


def _frames(signals: np.ndarray, window: int, hop: int) -> np.ndarray:
    """Frames centred on every `hop`-th sample, so that even one sample has a frame."""
    padded = np.zeros((len(signals), signals.shape[1] + window), np.float32)
    padded[:, window // 2 : window // 2 + signals.shape[1]] = signals
    return framed(padded, window, hop)


def _widen(bands: np.ndarray) -> np.ndarray:
    return bands.reshape(*bands.shape[:2], WIDE_BANDS, -1).mean(axis=-1)


def _later(values: np.ndarray, lag: int) -> np.ndarray:
    """The values `lag` frames on. The last frame stands for those past the end."""
    return values.take(np.arange(lag, values.shape[1] + lag), axis=1, mode="clip")


def _relative_levels(power: np.ndarray) -> np.ndarray:
    return np.log(power / (power.max(axis=(1, 2), keepdims=True) + _TINY) + FLOOR)


def _activity(level: np.ndarray) -> np.ndarray:
    return np.maximum(1 + level / ACTIVE_RANGE, 0)


def _shares(weights: np.ndarray) -> np.ndarray:
    weights = weights + 1e-12
    return weights / weights.sum(axis=1, keepdims=True)


def _mean(values: np.ndarray, shares: np.ndarray) -> np.ndarray:
    return (shares[:, None] @ values)[:, 0]


def _moments(values: np.ndarray, shares: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The weighted mean and standard deviation over frames."""
    mean = _mean(values, shares)
    return mean, np.sqrt(_mean(np.square(values - mean[:, None]), shares))


def _asymmetry(steps: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """From -1, where all of the steps' energy is in falls, to 1, where it is in rises."""
    return _mean(steps * np.abs(steps), shares) / (_mean(np.square(steps), shares) + 1e-3)
