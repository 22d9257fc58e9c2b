"""FFT features from arrays in memory, against librosa on one batch.

librosa gets the signals already cut and stacked, and our filter weights ready made, since its mel
bank cannot be log-spaced. Our time includes cutting the frames out of each signature.
"""

import librosa
import numpy as np
from harness import Comparison, take_turns

from detoclass.preprocessing.fft import FFT
from detoclass.preprocessing.filterbank import filter_bank, taper
from detoclass.preprocessing.frames import POWER_FLOOR
from detoclass.segmentation.segment import Segment

# Signatures, microphones, rate and window.
CASES = [(636, 4, 1001.6, 256), (636, 4, 1001.6, 1024), (64, 4, 48_000.0, 12_288)]


def run() -> list[Comparison]:
    return [compare(*case) for case in CASES]


def compare(signatures: int, microphones: int, rate: float, window: int) -> Comparison:
    fft = FFT(window=window)
    settings = fft.settings(rate)
    hop = settings["hop"]
    shape = (signatures, microphones, window + (fft.frames - 1) * hop)
    audio = np.random.default_rng(0).standard_normal(shape, np.float32)
    segments = [Segment(samples, 0, shape[-1]) for samples in audio]
    signals = audio.reshape(-1, shape[-1])

    bank = filter_bank("log", fft.filters, settings["fmin"], settings["fmax"], window, rate)
    weights = bank.toarray()

    def peer() -> np.ndarray:
        spectrum = librosa.stft(
            signals, n_fft=window, hop_length=hop, window=taper(window), center=False
        )
        power = np.einsum("sft,bf->stb", np.abs(spectrum) ** 2, weights, optimize=True)
        bands = np.log(power + POWER_FLOOR)
        return np.concatenate([bands, np.diff(bands, axis=1)], axis=1).reshape(len(signals), -1)

    contenders = {"ours": lambda: fft.extract(segments, rate), "librosa": peer}
    take_turns(contenders, rounds=1)
    timings = take_turns(contenders, rounds=15)
    difference = float(np.abs(timings["ours"].result - timings["librosa"].result).max())
    return Comparison(
        work="FFT features",
        case=f"{len(signals):,} signals at {rate:g} Hz, window {window}",
        peer="librosa, batched",
        ours=timings["ours"],
        theirs=timings["librosa"],
        agreement=f"log powers differ by at most {difference:.0e}",
        agrees=difference < 1e-2,
    )
