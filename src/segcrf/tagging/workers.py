"""Sharing work among processes.

Reading, cutting and writing JSON hold Python's lock, and take about as long as a small network, so threads gain little.
Only lines go to a worker and only bytes come back, since records would cost more to send than to make.
"""

import signal
import sys
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from queue import SimpleQueue
from types import ModuleType

from segcrf.errors import SegcrfError
from segcrf.support.interrupts import deferred_interrupt
from segcrf.support.worker import Worker, WorkerLostError
from segcrf.tagging.batching import Item, Result, map_ahead


def map_in_workers(
    function: Callable[[Item], Result], items: Iterable[Item], count: int, may_fork: bool = True
) -> Generator[Result, None, None]:
    """Like `map`. The function is sent to each of `count` workers once."""
    workers: list[Worker[Result]] = []
    idle: SimpleQueue[Worker[Result]] = SimpleQueue()
    callers = ThreadPoolExecutor(count)
    try:
        with deferred_interrupt(), _without_main():
            workers.extend(Worker(function, may_fork, [signal.SIGINT]) for _ in range(count))
        for worker in workers:
            idle.put(worker)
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


def _ask(idle: SimpleQueue[Worker[Result]], item: object) -> Result:
    worker = idle.get()
    try:
        return worker.ask(item)
    except WorkerLostError as error:
        raise SegcrfError("A worker process was killed, perhaps for memory. Try fewer --threads.") from error
    finally:
        idle.put(worker)


def _end(workers: list[Worker[Result]], callers: ThreadPoolExecutor) -> None:
    for worker in workers:
        worker.process.kill()
    callers.shutdown(cancel_futures=True)
    for worker in workers:
        worker.end()
