"""The one exception for a user's mistake."""

import errno
import re
import reprlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from difflib import get_close_matches

# How PyTorch, ONNX Runtime, C++ and Python say so, in exceptions of no telling type.
_NO_MEMORY = re.compile(r"(?i)(can't|cannot|failed to) allocate memory|out of memory|bad_alloc|can't start new thread")
_IS_DISCREET = ContextVar("is_discreet", default=False)


class SegcrfError(ValueError):
    """A `ValueError` for bad input, settings or model files. The message gives the place, cause and remedy."""


def brief(value: object, length: int | None = None) -> str:
    """Quote some of a user's data in a message: of a text, its first `length` characters. No message does otherwise."""
    if _IS_DISCREET.get():
        return "[withheld]"
    return repr(value[:length]) if length and isinstance(value, str) else reprlib.repr(value)


@contextmanager
def discreetly() -> Iterator[None]:
    """Until the block ends, no message quotes a user's data."""
    token = _IS_DISCREET.set(True)
    try:
        yield
    finally:
        _IS_DISCREET.reset(token)


def suggest(name: str, known: Iterable[str]) -> str:
    """Word the remedy for an unknown name: the nearest known one, or else all of them."""
    choices = sorted(known)
    nearest = get_close_matches(name, choices, n=1)
    return f"Did you mean {nearest[0]!r}?" if nearest else f"Choose from: {', '.join(choices)}."


def is_out_of_memory(error: BaseException | None) -> bool:
    """Whether a lack of memory is what caused this."""
    while isinstance(error, SegcrfError):  # Its message may quote a user's text.
        error = error.__cause__
    if isinstance(error, OSError):  # Its message may hold a user's path.
        return error.errno == errno.ENOMEM
    return isinstance(error, MemoryError) or bool(_NO_MEMORY.search(str(error)))
