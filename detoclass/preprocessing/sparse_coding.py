"""Shift-invariant sparse coding (Grosse et al. 2007), with convolutions in the Fourier domain.

A signal x is a sum of filters d_k, each convolved with its activations a_k:

    minimise  ½ ‖x − Σ_k d_k ∗ a_k‖² + sparsity · Σ_k ‖a_k‖₁   with ‖d_k‖ = 1.

Signals are (signals, time), a dictionary is (filters, length) and activations are
(signals, filters, time), all float32. Convolution is circular, on signals that are first extended
with a filter's length of zeros so that their two ends do not meet.
"""

import numpy as np
from scipy.fft import irfft, rfft

from detoclass.preprocessing.filterbank import fast_length

CODING_STEPS = 25
# Early steps leave an activation smeared over its neighbours. Pooling does not mind that, but the
# dictionary update would smear the filters.
CODING_STEPS_IN_LEARNING = 60
DICTIONARY_STEPS = 20
# Each round of learning codes a fresh draw of signals with about this many samples in all.
SAMPLES_PER_ROUND = 12_000
_RELAXATION = 1.7
# Sparsity over ADMM's penalty. It suits signals of unit power.
_THRESHOLD = 0.5


def code(
    signals: np.ndarray, dictionary: np.ndarray, sparsity: float, steps: int = CODING_STEPS
) -> np.ndarray:
    """The activations, by over-relaxed ADMM. At each frequency its linear system has rank one.

    The number of steps is fixed, so a signal's activations do not depend on the other signals.
    """
    size = fast_length(signals.shape[1] + dictionary.shape[1])
    target, filters = rfft(signals, size), rfft(dictionary, size)
    penalty = sparsity / _THRESHOLD
    correct = _RELAXATION * filters.conj() / (penalty + np.square(np.abs(filters)).sum(axis=0))
    # The activations and the scaled dual variable are the state's parts outside and inside
    # ±_THRESHOLD.
    state = irfft(correct * target[:, None], size)
    for _ in range(steps - 1):
        dual = np.clip(state, -_THRESHOLD, _THRESHOLD)
        spectra = rfft(state - 2 * dual)
        spectra *= filters
        residual = target - spectra.sum(axis=1)
        state += irfft(np.multiply(correct, residual[:, None], out=spectra), size)
        dual *= _RELAXATION
        state -= dual
    return state - np.clip(state, -_THRESHOLD, _THRESHOLD)


def learn_dictionary(
    signals: np.ndarray,
    filters: int,
    length: int,
    sparsity: float,
    rounds: int,
    rng: np.random.Generator,
) -> np.ndarray:
    """Unit-norm filters: start from pieces of the signals, then code and update in turn."""
    per_round = min(max(SAMPLES_PER_ROUND // signals.shape[1], 4), len(signals))
    dictionary = _pieces(signals, filters, length, rng)
    for _ in range(rounds):
        drawn = signals[rng.choice(len(signals), per_round, replace=False)]
        dictionary = _centred(dictionary)
        activations = code(drawn, dictionary, sparsity, CODING_STEPS_IN_LEARNING)
        dictionary = update(drawn, activations, dictionary)
        unused = ~activations.any(axis=(0, 2))
        dictionary[unused] = _pieces(drawn, int(unused.sum()), length, rng)
    return dictionary


def update(signals: np.ndarray, activations: np.ndarray, dictionary: np.ndarray) -> np.ndarray:
    """Filters that fit better with these activations, by projected gradient descent."""
    size, length = activations.shape[-1], dictionary.shape[1]
    spectra = np.ascontiguousarray(rfft(activations).transpose(2, 1, 0))
    conjugate = spectra.conj()
    gram = conjugate @ spectra.transpose(0, 2, 1)
    cross = conjugate @ rfft(signals, size).T[..., None]
    # Gershgorin's bound on the curvature gives each filter a safe step of its own.
    step = 1 / (np.abs(gram).sum(axis=2).max(axis=0)[:, None] + 1e-12)
    for _ in range(DICTIONARY_STEPS):
        gradient = (gram @ rfft(dictionary, size).T[..., None] - cross)[..., 0]
        dictionary = _unit(dictionary - step * irfft(gradient.T, size)[:, :length])
    return dictionary


def _pieces(signals: np.ndarray, count: int, length: int, rng: np.random.Generator) -> np.ndarray:
    """Unit-norm pieces around loud samples of random signals. The noise keeps them distinct."""
    pieces = rng.normal(scale=0.1, size=(count, length)).astype(np.float32)
    for piece, signal in zip(pieces, signals[rng.integers(len(signals), size=count)], strict=True):
        energy = np.square(signal, dtype=np.float64) + 1e-12
        centre = rng.choice(len(signal), p=energy / energy.sum())
        first = np.clip(centre - length // 2, 0, len(signal) - length)
        piece += signal[first : first + length]
    return _unit(pieces)


def _centred(dictionary: np.ndarray) -> np.ndarray:
    """Each filter with its energy in the middle: one that is cut off at an end cannot grow back."""
    length = dictionary.shape[1]
    centres = np.square(dictionary) @ np.arange(length)
    sources = np.arange(length) + np.round(centres - (length - 1) / 2).astype(int)[:, None]
    padded = np.pad(dictionary, ((0, 0), (length, length)))
    return _unit(np.take_along_axis(padded, sources + length, axis=1))


def _unit(filters: np.ndarray) -> np.ndarray:
    return filters / np.linalg.norm(filters, axis=1, keepdims=True)
