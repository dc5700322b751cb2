"""The one way in which the project compiles a function."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache
from hashlib import sha256
from importlib.resources import files
from importlib.resources.abc import Traversable
from typing import Any, TypeVar, cast

import numba
from numba.core.caching import FunctionCache
from numba.core.runtime.nrt import rtsys

Function = TypeVar("Function", bound=Callable[..., Any])

# Full fast-math assumes that there is no infinity, and the lattice forbids with -inf.
_FAST_MATH = {"reassoc", "contract", "nsz", "arcp"}
# The packages whose compiled functions, or the tuples that those read, are used from other files.
_SHARED_CODE = ("engines", "features", "lattice", "tagging")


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
    dispatcher: Any = numba.njit(**options)(function)
    with suppress(RuntimeError):  # No folder is writable, so there can be no cache.
        dispatcher._cache = _Cache(function)
    return cast(Function, dispatcher)


class _Cache(FunctionCache):
    """Numba's cache, with two changes. They reach into Numba, which is one reason why its minor version is pinned."""

    def __init__(self, function: Callable[..., Any]) -> None:
        """Notice a change in a callee's file too. Otherwise an upgrade could leave a caller running the old code."""
        super().__init__(function)  # type: ignore[no-untyped-call]
        # As part of the version, which is compared before the index is unpickled: it may name a class that has gone.
        index = self._cache_file
        index._version = index._version, index._source_stamp, _shared_code_digest()

    def load_overload(self, signature: Any, context: Any) -> Any:
        """Load code without first importing all of the compiler, which would be a third of a command's start-up."""
        rtsys.initialize(context)
        with self._guard_against_spurious_io_errors():
            return self._load_overload(signature, context)  # type: ignore[no-untyped-call]


@cache
def _shared_code_digest() -> bytes:
    package = files("segcrf")
    roots = package / "support" / "jit.py", *(package / name for name in _SHARED_CODE)
    return sha256(b"".join(sorted(source for root in roots for source in _sources(root)))).digest()


def _sources(place: Traversable) -> Iterator[bytes]:
    if place.is_dir():
        for child in place.iterdir():
            yield from _sources(child)
    elif place.name.endswith(".py"):
        yield place.read_bytes()
