"""The ways in which the project compiles a function with Numba."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache, partial
from hashlib import sha256
from importlib.resources import files
from importlib.resources.abc import Traversable
from typing import Any, TypeVar, cast

import numba
from numba.extending import register_jitable

Function = TypeVar("Function", bound=Callable[..., Any])

# Two shortcuts reach into Numba: `_LEAN` and `_load_without_compiler`. Both only save time, so a version that they have
# not been tested on goes without. Raise this after running tests/lattice and tests/support on a newer one.
_SHORTCUTS = numba.version_info.short <= (0, 68)
# No reference counts, which are slow to compile and to run where a function is passed many arrays.
_LEAN: dict[str, Any] = {"no_cfunc_wrapper": True, "_nrt": False} if _SHORTCUTS else {}
# Full fast-math assumes that there is no infinity, and the lattice forbids with -inf.
_FAST_MATH = {"reassoc", "contract", "nsz", "arcp"}
# The packages whose compiled functions, or the tuples that those read, are used from other packages.
_SHARED_CODE = frozenset({"engines", "features", "lattice", "support", "tagging"})


def compiled(function: Function, **options: Any) -> Function:
    """Compile on first call, to serial code that releases the GIL and is cached on disk.

    Numba's own threads would override torch's thread count and kill forked children, so callers bring theirs.
    """
    # Numba names a cache's files after the function, and notices a change in that function's own file alone. With a
    # digest of all that it may call in the name, an upgrade cannot leave it running the old code.
    package = function.__module__.removeprefix("segcrf.").partition(".")[0]
    function.__qualname__ += f"_{_digest(_SHARED_CODE | {package})}"
    dispatcher: Any = numba.njit(nogil=True, fastmath=_FAST_MATH, error_model="numpy", **options)(function)
    with suppress(RuntimeError):  # No folder is writable, so there can be no cache.
        dispatcher.enable_caching()
        if _SHORTCUTS:
            dispatcher._cache.load_overload = partial(_load_without_compiler, dispatcher._cache)
    return cast(Function, dispatcher)


def inlined(function: Function) -> Function:
    """Like `compiled`, for a small function in a hot loop, where passing arrays would cost more than its work."""
    return compiled(function, inline="always")


def kernel(function: Function) -> Function:
    """Like `compiled`, for a function that never allocates an array."""
    return compiled(function, **_LEAN)


def subroutine(function: Function) -> Function:
    """Like `kernel`, for a function that only compiled code calls, and that therefore needs no wrapper for Python."""
    return register_jitable(error_model="numpy", **_LEAN)(function)


def _load_without_compiler(store: Any, signature: Any, context: Any) -> Any:
    """Load cached code without first importing all of the compiler, which would be a third of a command's start-up."""
    from numba.core.runtime.nrt import rtsys

    rtsys.initialize(context)
    with store._guard_against_spurious_io_errors():
        return store._load_overload(signature, context)


@cache
def _digest(packages: frozenset[str]) -> str:
    places = (place for place in files("segcrf").iterdir() if place.name.removesuffix(".py") in packages)
    return sha256(b"".join(sorted(source for place in places for source in _sources(place)))).hexdigest()[:16]


def _sources(place: Traversable) -> Iterator[bytes]:
    if place.name.endswith(".py"):
        yield place.read_bytes()
    elif place.name != "__pycache__" and place.is_dir():
        for child in place.iterdir():
            yield from _sources(child)
