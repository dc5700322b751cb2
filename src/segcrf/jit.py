"""The one way in which the project compiles a function."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., Any])

# Full fast-math assumes that there is no infinity, and the lattice forbids with -inf.
_FAST_MATH = {"reassoc", "contract", "nsz", "arcp"}


def compiled(function: Function) -> Function:
    """Compile with Numba, on first call, to serial code that releases the GIL.

    Numba's own threads would override torch's thread count and kill forked children, so callers bring theirs.
    """
    return _compile(function, inline="never")


def inlined(function: Function) -> Function:
    """Like `compiled`, for a small function in a hot loop, where passing arrays would cost more than its work."""
    return _compile(function, inline="always")


def _compile(function: Function, inline: str) -> Function:
    options: dict[str, Any] = {"nogil": True, "fastmath": _FAST_MATH, "error_model": "numpy", "inline": inline}
    try:
        return cast(Function, numba.njit(cache=True, **options)(function))
    except RuntimeError:  # No folder is writable, so there can be no cache.
        return cast(Function, numba.njit(**options)(function))
