"""Processes that answer requests.

Parsing, cutting and writing JSON each hold Python's lock for as long as one call lasts, which grows with the text. On a
thread they would stop the event loop, and so `/health`.
"""

import gc
import multiprocessing
import os
import signal
import threading
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess
from queue import SimpleQueue
from typing import Any, Generic, NamedTuple, TypeVar

from segcrf.support.garbage import rare_collections
from segcrf.tagging.workers import START_METHOD

Result = TypeVar("Result")


class WorkerLostError(Exception):
    """A worker ended before it had answered."""


class _Worker(NamedTuple):
    process: BaseProcess
    pipe: Connection

    def end(self) -> None:
        self.process.kill()
        self.process.join()
        self.pipe.close()


class Workers(Generic[Result]):
    """Calls a function in `count` processes, in order of arrival. One that ends is replaced, and fails only its call.

    Make them before any socket is opened, or a forked worker would keep it open. Close them, since they ignore SIGTERM.
    """

    def __init__(self, function: Callable[..., Result], count: int) -> None:
        self._function, self.count = function, count
        self._workers = [_start(function, START_METHOD) for _ in range(count)]
        self._idle: SimpleQueue[int] = SimpleQueue()
        for index in range(count):
            self._idle.put(index)
        self._callers = ThreadPoolExecutor(count, "segcrf-caller")

    def submit(self, *arguments: object) -> Future[Result]:
        return self._callers.submit(self._call, arguments)

    def close(self) -> None:
        """Finish the calls in hand, and end the workers."""
        self._callers.shutdown(cancel_futures=True)
        for worker in self._workers:
            worker.end()

    def _call(self, arguments: tuple[object, ...]) -> Result:
        index = self._idle.get()
        try:
            if not self._workers[index].process.is_alive():
                self._workers[index].end()
                self._workers[index] = _start(self._function, "spawn")  # By now there are sockets and threads.
            self._workers[index].pipe.send(arguments)
            result: Result = self._workers[index].pipe.recv()
            return result
        except (EOFError, OSError) as error:
            self._workers[index].end()
            raise WorkerLostError from error
        finally:
            self._idle.put(index)


def _start(function: Callable[..., object], method: str) -> _Worker:
    context: Any = multiprocessing.get_context(method)
    ours, theirs = context.Pipe()
    with theirs:  # Closed here, so that the pipe ends when the worker does.
        process = context.Process(target=_serve, args=(function, theirs), daemon=True)
        process.start()
    return _Worker(process, ours)


def _serve(function: Callable[..., object], pipe: Connection) -> None:
    for number in (signal.SIGINT, signal.SIGTERM):  # A terminal or systemd signals all, but requests must be finished.
        signal.signal(number, signal.SIG_IGN)
    threading.Thread(target=_end_with_parent, daemon=True).start()
    gc.freeze()  # A collection would write to every object, and so copy the pages that a fork shares.
    with rare_collections(), suppress(EOFError, OSError):  # The parent has gone.
        while True:
            pipe.send(function(*pipe.recv()))


def _end_with_parent() -> None:
    parent = multiprocessing.parent_process()
    assert parent is not None
    parent.join()
    os._exit(1)
