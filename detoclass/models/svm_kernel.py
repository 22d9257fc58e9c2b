"""The kernels of section 4.1.1, and the rows of a training set's kernel matrix."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from detoclass import limits

BLOCK_VALUES = 1 << 21  # Kernel values are computed this many at a time.


@dataclass(frozen=True)
class Kernel:
    """Eq. 4, 5 or 6, under the names of scikit-learn's `SVC`."""

    kernel: str
    gamma: float = 1.0
    degree: int = 1
    coef0: float = 0.0

    @classmethod
    def of(cls, candidate: Mapping[str, Any]) -> "Kernel":
        return cls(**{key: value for key, value in candidate.items() if key != "C"})

    def from_products(
        self, products: np.ndarray, row_norms: np.ndarray, column_norms: np.ndarray
    ) -> np.ndarray:
        """Kernel values from dot products, which are overwritten, and squared norms."""
        if self.kernel == "rbf":
            products -= 0.5 * row_norms[:, None]
            products -= 0.5 * column_norms
            products *= 2 * self.gamma
            # Below the floor lie denormal numbers, on which arithmetic is slow.
            return np.exp(np.clip(products, -100.0, 0.0, out=products), out=products)
        if self.kernel == "linear":
            return products
        products += self.coef0
        power = products * products if self.degree > 1 else products
        for _ in range(self.degree - 2):
            power *= products
        return power


def squared_norms(X: np.ndarray) -> np.ndarray:
    return np.einsum("ij,ij->i", X, X)


class KernelRows:
    """Rows of the kernel matrix of `X`, made when first asked for and kept within the budget.

    One Gram matrix of dot products serves every kernel, inner fold and pair of classes of a fit.
    Where it would not fit, a row's products are computed from `X`, and the rows least recently
    used make way. Values are float64: polynomial kernels of spectra differ in their ninth digit.
    """

    kernel: Kernel

    def __init__(self, X: np.ndarray) -> None:
        n = len(X)
        affordable = limits.SVM_KERNEL_BYTES // (8 * n)
        self.X = X
        self.capacity = max(1, min(n, affordable))
        self.values = np.empty((self.capacity, n))
        self._gram = X @ X.T if affordable >= 2 * n else None
        self._norms = squared_norms(X)
        self._slots = np.full(n, -1)
        self._owners = np.zeros(self.capacity, dtype=np.int64)
        self._last_used = np.zeros(self.capacity, dtype=np.int64)
        self._clock = 0
        self._filled = 0
        self.kernel = Kernel("linear")

    def use(self, kernel: Kernel) -> None:
        if kernel != self.kernel:
            self.kernel = kernel
            self._slots[:] = -1
            self._filled = 0

    def fetch(self, signals: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """A matrix, and the rows of it that belong to `signals`: at most `capacity` of them."""
        if self._gram is not None and self.kernel.kernel == "linear":
            return self._gram, signals
        slots = self._slots[signals]
        absent = slots < 0
        self._clock += 1
        if absent.any():
            self._last_used[slots[~absent]] = self._clock
            slots[absent] = self._compute(signals[absent])
        self._last_used[slots] = self._clock
        return self.values, slots

    def _compute(self, signals: np.ndarray) -> np.ndarray:
        slots = self._vacate(len(signals))
        self._slots[signals], self._owners[slots] = slots, signals
        # From the Gram matrix, blocks stay in the processor's cache; from X, BLAS wants them tall.
        values = BLOCK_VALUES if self._gram is None else BLOCK_VALUES // 64
        height = max(1, values // len(self.X))
        for start in range(0, len(signals), height):
            part = signals[start : start + height]
            products = self.X[part] @ self.X.T if self._gram is None else self._gram[part]
            self.values[slots[start : start + height]] = self.kernel.from_products(
                products, self._norms[part], self._norms
            )
        return slots

    def _vacate(self, count: int) -> np.ndarray:
        unused = np.arange(self._filled, min(self._filled + count, self.capacity))
        stale = unused[:0]
        if len(unused) < count:
            stale = np.argsort(self._last_used[: self._filled], kind="stable")[: count - len(unused)]
            self._slots[self._owners[stale]] = -1
        self._filled += len(unused)
        return np.concatenate([unused, stale])
