"""The decorator for Numba kernels: compiled once, kept on disk, and free of the GIL.

Numba notices a change only in a kernel's own file, so a kernel and its steps share one file.
"""

import functools
from collections.abc import Callable
from typing import Any

import numba


def kernel(function: Callable[..., Any] | None = None, **options: Any) -> Any:
    """`numba.njit`, as `@kernel` or `@kernel(fastmath=True)`."""
    if function is None:
        return functools.partial(kernel, **options)
    jit = functools.partial(numba.njit, function, nogil=True, error_model="numpy", **options)
    try:
        return jit(cache=True)
    except RuntimeError:  # Neither the install nor the home folder is writable.
        return jit()
