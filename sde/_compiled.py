"""How every kernel is compiled: without the interpreter lock, and kept on disk wherever that is possible."""

from collections.abc import Callable
from typing import Any

import numba


def compiled(**options: Any) -> Callable[[Callable[..., Any]], Any]:
    """A decorator; `options` are those of `numba.njit`."""

    def decorate(function: Callable[..., Any]) -> Any:
        try:
            return numba.njit(cache=True, nogil=True, **options)(function)
        except RuntimeError:  # Numba can write neither beside the package nor in the user's cache
            return numba.njit(nogil=True, **options)(function)

    return decorate
