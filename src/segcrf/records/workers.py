"""Sharing blocks of lines among processes.

Reading, cutting and writing JSON hold Python's lock, and take about as long as a small network, so threads gain little.
Only lines go to a worker and only bytes come back, since records would cost more to send than to make.
"""

import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor
from contextlib import contextmanager
from typing import TypeAlias

from segcrf.errors import SegcrfError
from segcrf.records.garbage import rare_collections
from segcrf.records.tagging import Output
from segcrf.runtime.batching import map_ahead

BlockTagger: TypeAlias = Callable[[list[str], int], Output]
"""Takes some lines, and the number of the first."""

# A forked worker has the libraries and the model already, and shares their memory. Only Linux forks safely.
START_METHOD = "fork" if sys.platform == "linux" else "spawn"

_tag: BlockTagger  # Set in each worker.


def tag_in_workers(tag: BlockTagger, blocks: Iterable[list[str]], workers: int) -> Generator[Output, None, None]:
    """Yield each block's output, in order. `tag` is sent to each worker once."""
    pool = ProcessPoolExecutor(workers, multiprocessing.get_context(START_METHOD), _start, (tag,))
    try:
        with _uninterrupted():
            pool.submit(os.getpid)  # The first job forks every worker.
        yield from map_ahead(pool, _tag_block, _numbered(blocks), 2 * workers)
    except BrokenExecutor as error:
        raise SegcrfError("A worker process was killed, perhaps for memory. Try fewer --threads.") from error
    finally:
        with _uninterrupted():
            pool.shutdown(cancel_futures=True)


@contextmanager
def _uninterrupted() -> Iterator[None]:
    """Hold Ctrl-C until the end. In a fork it would be lost, and in a pool's shutdown it would hang the exit."""
    held: list[int] = []
    handler = signal.signal(signal.SIGINT, lambda number, _: held.append(number))
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, handler)
    if held:
        signal.raise_signal(signal.SIGINT)


def _numbered(blocks: Iterable[list[str]]) -> Iterator[tuple[list[str], int]]:
    first = 1
    for lines in blocks:
        yield lines, first
        first += len(lines)


def _start(tag: BlockTagger) -> None:
    global _tag
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to answer.
    threading.Thread(target=_end_with_parent, daemon=True).start()
    _tag = tag


def _end_with_parent() -> None:
    parent = multiprocessing.parent_process()
    assert parent is not None
    parent.join()
    os._exit(1)


def _tag_block(block: tuple[list[str], int]) -> Output:
    with rare_collections():
        return _tag(*block)
