"""A process that answers calls of one function.

Each has a pipe of its own. Those of a `ProcessPoolExecutor` share one, on which it waits for ever if a worker is killed
in the middle of an answer.
"""

import gc
import multiprocessing
import os
import signal
import sys
import threading
import traceback
from collections.abc import Callable, Sequence
from contextlib import suppress
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess
from typing import Any, Generic, TypeVar

from segcrf.support.garbage import rare_collections

Result = TypeVar("Result")

# A forked worker has the libraries and the model already, and shares their memory. Only Linux forks safely.
START_METHOD = "fork" if sys.platform == "linux" else "spawn"


class WorkerLostError(Exception):
    """A worker ended before it had answered."""


class Worker(Generic[Result]):
    """It is sent the function once, and leaves the `ignored` signals for its parent to answer."""

    def __init__(self, function: Callable[..., Result], may_fork: bool, ignored: Sequence[signal.Signals]) -> None:
        context: Any = multiprocessing.get_context(START_METHOD if may_fork else "spawn")
        self._pipe, theirs = context.Pipe()
        with theirs:  # Closed here, so that the pipe ends when the worker does.
            self.process: BaseProcess = context.Process(target=_serve, args=(function, theirs, ignored), daemon=True)
            self.process.start()

    def ask(self, *arguments: object) -> Result:
        """Return what the function does, or raise what it does. Only one thread at a time may ask."""
        try:
            self._pipe.send(arguments)
            answer: Result | Exception = self._pipe.recv()
        except (EOFError, OSError) as error:
            raise WorkerLostError from error
        if isinstance(answer, Exception):
            raise answer
        return answer

    def end(self) -> None:
        """Nobody may be asking."""
        self.process.kill()
        self.process.join()
        self._pipe.close()


def _serve(function: Callable[..., object], pipe: Connection, ignored: Sequence[signal.Signals]) -> None:
    for number in ignored:
        signal.signal(number, signal.SIG_IGN)
    threading.Thread(target=_end_with_parent, daemon=True).start()
    gc.freeze()  # A collection would write to every object, and so copy the pages that a fork shares.
    with rare_collections(), suppress(EOFError, OSError):  # The parent has gone.
        while True:
            pipe.send(_answer(function, pipe.recv()))


def _answer(function: Callable[..., object], arguments: tuple[object, ...]) -> object:
    try:
        return function(*arguments)
    except Exception as error:
        error.add_note(traceback.format_exc())  # Pickling drops the traceback.
        return error


def _end_with_parent() -> None:
    parent = multiprocessing.parent_process()
    assert parent is not None
    parent.join()
    os._exit(1)
