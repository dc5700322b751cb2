"""Sharing work among processes.

Reading, cutting and writing JSON hold Python's lock, and take about as long as a small network, so threads gain little.
Only lines go to a worker and only bytes come back, since records would cost more to send than to make.

Each worker has a pipe of its own. Those of a `ProcessPoolExecutor` share one, on which it waits for ever if a worker is
killed in the middle of an answer.
"""

import multiprocessing
import os
import signal
import sys
import threading
import traceback
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import partial
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess
from queue import SimpleQueue
from types import ModuleType
from typing import Any, NamedTuple

from segcrf.errors import SegcrfError
from segcrf.support.garbage import rare_collections
from segcrf.support.interrupts import deferred_interrupt
from segcrf.tagging.batching import Item, Result, map_ahead

# A forked worker has the libraries and the model already, and shares their memory. Only Linux forks safely.
START_METHOD = "fork" if sys.platform == "linux" else "spawn"


class _Worker(NamedTuple):
    process: BaseProcess
    pipe: Connection


def map_in_workers(
    function: Callable[[Item], Result], items: Iterable[Item], count: int, may_fork: bool = True
) -> Generator[Result, None, None]:
    """Like `map`. The function is sent to each of `count` workers once."""
    workers: list[_Worker] = []
    idle: SimpleQueue[Connection] = SimpleQueue()
    callers = ThreadPoolExecutor(count)
    try:
        with deferred_interrupt(), _without_main():
            workers.extend(_start(function, count, START_METHOD if may_fork else "spawn"))
        for worker in workers:
            idle.put(worker.pipe)
        yield from map_ahead(callers, partial(_ask, idle), items, 2 * count)
    finally:
        with deferred_interrupt():
            _end(workers, callers)


@contextmanager
def _without_main() -> Iterator[None]:
    """A spawned worker would run the user's script again, and needs nothing of it."""
    main, sys.modules["__main__"] = sys.modules["__main__"], ModuleType("__main__")
    try:
        yield
    finally:
        sys.modules["__main__"] = main


def _start(function: Callable[[Any], Any], count: int, method: str) -> Iterator[_Worker]:
    context: Any = multiprocessing.get_context(method)
    for _ in range(count):
        ours, theirs = context.Pipe()
        with theirs:  # Closed here, so that the pipe ends when the worker does.
            process = context.Process(target=_serve, args=(function, theirs), daemon=True)
            process.start()
        yield _Worker(process, ours)


def _ask(idle: SimpleQueue[Connection], item: object) -> Any:
    pipe = idle.get()
    try:
        pipe.send(item)
        answer = pipe.recv()
    except (EOFError, OSError) as error:
        raise SegcrfError("A worker process was killed, perhaps for memory. Try fewer --threads.") from error
    finally:
        idle.put(pipe)
    if isinstance(answer, Exception):
        raise answer
    return answer


def _end(workers: list[_Worker], callers: ThreadPoolExecutor) -> None:
    for worker in workers:
        worker.process.kill()
    callers.shutdown(cancel_futures=True)
    for worker in workers:
        worker.process.join()
        worker.pipe.close()


def _serve(function: Callable[[Any], Any], pipe: Connection) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to answer.
    threading.Thread(target=_end_with_parent, daemon=True).start()
    with suppress(EOFError, OSError):  # The parent has gone.
        while True:
            pipe.send(_answer(function, pipe.recv()))


def _answer(function: Callable[[Any], Any], item: object) -> object:
    try:
        with rare_collections():
            return function(item)
    except Exception as error:
        error.add_note(traceback.format_exc())  # Pickling drops the traceback.
        return error


def _end_with_parent() -> None:
    parent = multiprocessing.parent_process()
    assert parent is not None
    parent.join()
    os._exit(1)
