"""The ways in which the project compiles a function with Numba."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache, partial
from hashlib import sha256
from importlib.resources import files
from importlib.resources.abc import Traversable
from typing import Any, TypeVar, cast

import numba
from numba.core import serialize
from numba.extending import register_jitable

from segcrf.support.interrupts import deferred_interrupt

Function = TypeVar("Function", bound=Callable[..., Any])

# Three shortcuts reach far into Numba: `_LEAN`, loading without the compiler, and the guard against Ctrl-C. No result
# depends on them, so a version that they have not been tested on goes without. Raise this after running tests/lattice
# and tests/support on a newer one.
_SHORTCUTS = numba.version_info.short <= (0, 68)
# No wrapper for C, which nothing calls.
_UNWRAPPED: dict[str, Any] = {"no_cfunc_wrapper": True} if _SHORTCUTS else {}
# No reference counts, which are slow to compile and to run where a function is passed many arrays.
_LEAN: dict[str, Any] = _UNWRAPPED | {"_nrt": False} if _SHORTCUTS else {}
# Full fast-math assumes that there is no infinity, and the lattice forbids with -inf.
_FAST_MATH = {"reassoc", "contract", "nsz", "arcp"}
# The packages whose compiled functions, or the tuples that those read, are used from other packages.
_SHARED_CODE = frozenset({"engines", "features", "lattice", "matrices", "support", "tagging"})

if _SHORTCUTS:
    # To return an array, compiled code looks its class up through this Python function, and crashes if a Ctrl-C that
    # came meanwhile is raised there. Behind a cache, which is written in C, it runs only in a function's first call.
    serialize._numba_unpickle = cache(serialize._numba_unpickle)


def compiled(function: Function, **options: Any) -> Function:
    """Compile on first call, to serial code that releases the GIL and is cached on disk.

    Numba's own threads would override torch's thread count and kill forked children, so callers bring theirs.
    """
    # Numba names a cache's files after the function, and notices a change in that function's own file alone. With a
    # digest of all that it may call in the name, an upgrade cannot leave it running the old code.
    package = function.__module__.removeprefix("segcrf.").partition(".")[0]
    function.__qualname__ += f"_{_digest(_SHARED_CODE | {package})}"
    dispatcher: Any = numba.njit(nogil=True, fastmath=_FAST_MATH, error_model="numpy", **_UNWRAPPED | options)(function)
    with suppress(RuntimeError):  # No folder is writable, so there can be no cache.
        dispatcher.enable_caching()
        store = dispatcher._cache
        store.load_overload, store.save_overload = partial(_load, store), partial(_save, store)
    if _SHORTCUTS:
        dispatcher._compile_for_args = partial(_prepare_first_call, dispatcher._compile_for_args)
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


def _load(store: Any, signature: Any, context: Any) -> Any:
    """Read compiled code from disk, or give None. The cache only saves time, so a damaged one is done without."""
    from numba.core.runtime.nrt import rtsys

    with suppress(Exception):  # A damaged pickle may raise anything.
        if not _SHORTCUTS:
            return type(store).load_overload(store, signature, context)
        # Numba would first import all of the compiler, which would be a third of a command's start-up.
        rtsys.initialize(context)
        return store._load_overload(signature, context)


def _save(store: Any, signature: Any, code: Any) -> None:
    """Write compiled code to disk, if that can be done."""
    save = partial(type(store).save_overload, store, signature, code)
    with suppress(Exception):
        try:
            save()
        except Exception:  # The index may be damaged, so try once more with an empty one.
            store.flush()
            save()


def _prepare_first_call(prepare: Callable[..., Any], *arguments: Any, **keywords: Any) -> Any:
    """Compile or load a function for these arguments. Ctrl-C waits for that, and for the call that follows."""
    with deferred_interrupt():
        return deferred_interrupt()(prepare(*arguments, **keywords))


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
