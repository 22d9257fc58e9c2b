"""How unlike the training data a signature is: its distance to the nearest training signals."""

import numpy as np

from detoclass.metrics import average_signals

KNOWN_SHARE = 0.95
_NEIGHBOURS = 5
_BLOCK = 512


def novelty(X: np.ndarray, signatures: np.ndarray, reference: np.ndarray) -> np.ndarray:
    """For each signature, the mean distance of its signals `X` to their nearest in `reference`."""
    count = min(_NEIGHBOURS, len(reference))
    norms = np.einsum("ij,ij->i", reference, reference)
    distances = np.empty(len(X))
    for first in range(0, len(X), _BLOCK):
        block = X[first : first + _BLOCK]
        squared = norms - 2 * block @ reference.T + np.einsum("ij,ij->i", block, block)[:, None]
        nearest = np.partition(squared, count - 1, axis=1)[:, :count]
        distances[first : first + _BLOCK] = np.sqrt(nearest.clip(0)).mean(axis=1)
    return average_signals(distances[:, None], signatures)[0][:, 0]


def threshold(held_out: np.ndarray) -> float:
    """The novelty that passes `KNOWN_SHARE` of known events, from out-of-fold values."""
    return float(np.quantile(held_out, KNOWN_SHARE))
