"""Stopping in good order at a signal."""

import os
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

# These end a process on the spot, with no exception to unwind it.
_ENDINGS = [number for number in signal.Signals if number.name in ("SIGTERM", "SIGHUP")]
_temporary_files: set[Path] = set()


@contextmanager
def deferred_interrupt() -> Iterator[None]:
    """Hold Ctrl-C until the end. A second one goes through at once.

    A fork loses it, and Numba and `torch.save` may turn it into a crash.
    """
    handler = signal.getsignal(signal.SIGINT)
    if not callable(handler) or threading.current_thread() is not threading.main_thread():
        yield  # No signal can raise an exception here.
        return
    held = False

    def hold(*_: object) -> None:
        nonlocal held
        held = True
        signal.signal(signal.SIGINT, handler)

    signal.signal(signal.SIGINT, hold)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, handler)
    if held:
        signal.raise_signal(signal.SIGINT)


@contextmanager
def temporary(path: Path) -> Iterator[Path]:
    """Remove a file at the end, even if SIGTERM or SIGHUP brings that. A program's own handlers are left alone."""
    is_main = threading.current_thread() is threading.main_thread()
    taken = [number for number in _ENDINGS if is_main and signal.getsignal(number) == signal.SIG_DFL]
    _temporary_files.add(path)
    try:
        for number in taken:
            signal.signal(number, _remove_and_end)
        yield path
    finally:
        _remove(path)
        _temporary_files.discard(path)
        for number in taken:
            signal.signal(number, signal.SIG_DFL)


def _remove_and_end(number: int, _: object) -> None:
    for path in list(_temporary_files):
        _remove(path)
    signal.signal(number, signal.SIG_DFL)
    signal.raise_signal(number)
    os._exit(128 + number)  # The first process of a container outlives a signal that has no handler.


def _remove(path: Path) -> None:
    with suppress(OSError):  # It may never have been made.
        path.unlink()
