"""Rows of a training set's kernel matrix: `svm_kernel.Kernel`, compiled and cached."""

import math
from abc import ABC, abstractmethod

import numpy as np

from detoclass import limits
from detoclass.compiled import kernel
from detoclass.models.svm_kernel import Kernel, squared_norms

LARGEST_BLOCK = 2048
ROWS_AT_ONCE = 256
# Taylor coefficients of 2^x, highest first: exact to rounding for |x| ≤ 1/2.
EXP2_SERIES = tuple(math.log(2) ** k / math.factorial(k) for k in range(12, -1, -1))


@kernel(fastmath={"contract"}, inline="always")
def _exp2(x: float) -> float:
    """2^x for x in [−1000, 0]. A call to the maths library would keep a loop from vectorising."""
    whole = np.rint(x)
    series = 0.0
    for coefficient in EXP2_SERIES:
        series = series * (x - whole) + coefficient
    # Adding 2^52 leaves the biased exponent in the lowest bits, from where it is shifted in place.
    exponent = np.float64(whole + (2.0**52 + 1023)).view(np.int64) << 52
    return series * np.int64(exponent).view(np.float64)


@kernel(fastmath={"contract"})
def _fill_rbf(
    values: np.ndarray,
    slots: np.ndarray,
    products: np.ndarray,
    sources: np.ndarray,
    row_norms: np.ndarray,
    norms: np.ndarray,
    gamma: float,
) -> None:
    """Eq. 6 of `products[sources]`, into `values[slots]`."""
    scale = gamma / math.log(2)
    for i in range(len(slots)):
        row, source, own = values[slots[i]], products[sources[i]], row_norms[i]
        for k in range(len(row)):
            x = scale * (2.0 * source[k] - (own + norms[k]))
            x = x if x < 0.0 else 0.0
            row[k] = _exp2(x if x > -144.0 else -144.0)


@kernel
def _fill_power(
    values: np.ndarray,
    slots: np.ndarray,
    products: np.ndarray,
    sources: np.ndarray,
    coef0: float,
    degree: int,
) -> None:
    """Eq. 5 of `products[sources]`, into `values[slots]`, for a degree below 16."""
    for i in range(len(slots)):
        row, source = values[slots[i]], products[sources[i]]
        for k in range(len(row)):
            base, power = source[k] + coef0, 1.0
            for bit in (1, 2, 4, 8):
                power *= base if degree & bit else 1.0
                base *= base
            row[k] = power


@kernel
def _gather(rows: np.ndarray, slots: np.ndarray, columns: np.ndarray, block: np.ndarray) -> None:
    """`block[:] = rows[slots][:, columns]`."""
    for i in range(len(slots)):
        row = rows[slots[i]]
        for j in range(len(columns)):
            block[i, j] = row[np.uint64(columns[j])]


@kernel(fastmath={"contract"})
def _add_rows(total: np.ndarray, rows: np.ndarray, slots: np.ndarray, weights: np.ndarray) -> None:
    """`total += weights @ rows[slots]`, reading only rows with a weight, four at a time."""
    used, count = np.empty(len(slots), np.int64), 0
    for i in range(len(slots)):
        used[count] = i
        count += weights[i] != 0.0
    for i in range(0, count - 3, 4):
        a, b, c, d = used[i], used[i + 1], used[i + 2], used[i + 3]
        wa, wb, wc, wd = weights[a], weights[b], weights[c], weights[d]
        ra, rb, rc, rd = rows[slots[a]], rows[slots[b]], rows[slots[c]], rows[slots[d]]
        for k in range(len(total)):
            total[k] += wa * ra[k] + wb * rb[k] + wc * rc[k] + wd * rd[k]
    for i in range(count - count % 4, count):
        weight, row = weights[used[i]], rows[slots[used[i]]]
        for k in range(len(total)):
            total[k] += weight * row[k]


class KernelRows(ABC):
    """The kernel matrix of `X` under one kernel at a time. A row is made when first needed."""

    def __init__(self, X: np.ndarray, capacity: int, dtype: type) -> None:
        self.X = X
        self.kernel = Kernel("linear")
        self.capacity = min(capacity, len(X))
        self._norms = squared_norms(X)
        self._values: np.ndarray = np.empty((self.capacity, len(X)), dtype)
        self._slots = np.full(len(X), -1)
        self._filled = 0
        # Reused by every block, since fresh memory is slow.
        self._room = np.empty(min(len(X), LARGEST_BLOCK) ** 2)

    def use(self, kernel: Kernel) -> None:
        if kernel != self.kernel:
            self.kernel = kernel
            self._slots[:] = -1
            self._filled = 0

    @abstractmethod
    def block(self, signals: np.ndarray) -> np.ndarray:
        """K[signals][:, signals], for up to `LARGEST_BLOCK` signals, until the next call."""

    @abstractmethod
    def add(self, outputs: np.ndarray, signals: np.ndarray, weights: np.ndarray) -> None:
        """`outputs += weights @ K[signals]`."""

    def _square(self, size: int) -> np.ndarray:
        return self._room[: size * size].reshape(size, size)

    def _fill(
        self, rows: tuple[np.ndarray, ...], row_norms: np.ndarray, column_norms: np.ndarray
    ) -> None:
        """`rows` is (values, slots, products, sources), as the compiled kernels take them."""
        if self.kernel.kernel == "rbf":
            _fill_rbf(*rows, row_norms, column_norms, self.kernel.gamma)
        else:
            _fill_power(*rows, self.kernel.coef0, self.kernel.degree)


class GramRows(KernelRows):
    """Rows made from one Gram matrix of dot products, and all kept.

    Values are float64, since those of a polynomial kernel of spectra agree in their first digits.
    """

    def __init__(self, X: np.ndarray) -> None:
        super().__init__(X, len(X), np.float64)
        self._gram = X @ X.T

    def block(self, signals: np.ndarray) -> np.ndarray:
        block = self._square(len(signals))
        _gather(*self._fetch(signals), signals, block)
        return block

    def add(self, outputs: np.ndarray, signals: np.ndarray, weights: np.ndarray) -> None:
        _add_rows(outputs, *self._fetch(signals), weights)

    def _fetch(self, signals: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        if self.kernel.kernel == "linear":
            return self._gram, signals
        absent = signals[self._slots[signals] < 0]
        if len(absent):
            slots = self._slots[absent] = np.arange(self._filled, self._filled + len(absent))
            self._filled += len(absent)
            self._fill((self._values, slots, self._gram, absent), self._norms[absent], self._norms)
        return self._values, self._slots[signals]


class CachedRows(KernelRows):
    """Rows made from `X`, for a Gram matrix past the budget. The least recently used make way."""

    def __init__(self, X: np.ndarray, dtype: type) -> None:
        row_bytes = len(X) * np.dtype(dtype).itemsize
        super().__init__(X, max(1, limits.SVM_KERNEL_BYTES // row_bytes), dtype)
        self._factors: np.ndarray = X.astype(dtype, copy=False)
        self._owners = np.zeros(self.capacity, dtype=np.int64)
        self._last_used = np.zeros(self.capacity, dtype=np.int64)
        self._clock = 0

    def block(self, signals: np.ndarray) -> np.ndarray:
        part, norms, places = self.X[signals], self._norms[signals], np.arange(len(signals))
        block = self._square(len(signals))
        self._fill((block, places, part @ part.T, places), norms, norms)
        return block

    def add(self, outputs: np.ndarray, signals: np.ndarray, weights: np.ndarray) -> None:
        signals, weights = signals[weights != 0], weights[weights != 0]
        if self.kernel.kernel == "linear":
            outputs += self.X @ (weights @ self.X[signals])
            return
        self._clock += 1
        kept = self._slots[signals] >= 0
        self._add_kept(outputs, signals[kept], weights[kept])
        signals, weights = signals[~kept], weights[~kept]
        for start in range(0, len(signals), height := min(self.capacity, ROWS_AT_ONCE)):
            part = signals[start : start + height]
            slots = self._vacate(len(part))
            self._slots[part], self._owners[slots] = slots, part
            products = self._factors[part] @ self._factors.T
            rows = self._values, slots, products, np.arange(len(part))
            self._fill(rows, self._norms[part], self._norms)
            self._add_kept(outputs, part, weights[start : start + height])

    def _add_kept(self, outputs: np.ndarray, signals: np.ndarray, weights: np.ndarray) -> None:
        self._last_used[self._slots[signals]] = self._clock
        _add_rows(outputs, self._values, self._slots[signals], weights)

    def _vacate(self, count: int) -> np.ndarray:
        unused = np.arange(self._filled, min(self._filled + count, self.capacity))
        stale = np.argsort(self._last_used[: self._filled], kind="stable")[: count - len(unused)]
        self._slots[self._owners[stale]] = -1
        self._filled += len(unused)
        return np.concatenate([unused, stale])


def rows_of(X: np.ndarray, kernel: str) -> KernelRows:
    """The rows of float64 `X` for kernels of one family, within `limits.SVM_KERNEL_BYTES`."""
    if 2 * 8 * len(X) ** 2 <= limits.SVM_KERNEL_BYTES:
        return GramRows(X)
    # RBF values lie in [0, 1], and float32, which libsvm caches too, holds them well enough.
    single = kernel == "rbf" and 1e-10 < np.abs(X).max() < 1e10
    return CachedRows(X, np.float32 if single else np.float64)
