"""Sharing a large file of one record a line among processes.

Reading, cutting and writing JSON hold Python's lock, and take longer than a small network does, so threads gain little.
Only lines go to a worker and only bytes come back, since records would cost more to send than to make.
"""

import multiprocessing
import os
import signal
import threading
from collections.abc import Generator, Iterable, Iterator
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor
from functools import partial
from pathlib import Path

from segcrf.corpus.source import STANDARD_INPUT
from segcrf.errors import SegcrfError
from segcrf.records.garbage import rare_collections
from segcrf.records.json_lines import read_json_lines
from segcrf.records.options import TagOptions
from segcrf.records.plain import read_text
from segcrf.records.tagging import Output, tag_records
from segcrf.records.writers import JsonLinesWriter
from segcrf.runtime.batching import map_ahead
from segcrf.runtime.tagger import Tagger, from_bytes, to_bytes

# A smaller file is tagged in about the time that a worker takes to start.
SMALLEST_FILE_BYTES = 4_000_000

_tagger: Tagger  # Set in each worker.


def suits_workers(path: Path, kind: str, options: TagOptions) -> bool:
    """Whether any block of lines can be tagged alone. A pipe cannot be read ahead, since its results are awaited."""
    by_line = kind == "jsonl" or (kind == "text" and options.unit == "line")
    is_large = path != STANDARD_INPUT and path.is_file() and path.stat().st_size >= SMALLEST_FILE_BYTES
    return options.threads > 1 and by_line and is_large and options.to == "jsonl"


def tag_in_workers(
    tagger: Tagger, blocks: Iterable[list[str]], kind: str, name: str, options: TagOptions
) -> Generator[Output, None, None]:
    """Yield each block's output, in order."""
    context = multiprocessing.get_context("spawn")
    with ProcessPoolExecutor(options.threads, context, _start, (to_bytes(tagger),)) as pool:
        try:
            yield from map_ahead(pool, partial(_tag_block, kind, name, options), _numbered(blocks), 2 * options.threads)
        except BrokenExecutor as error:
            raise SegcrfError("A worker process was killed, perhaps for memory. Try fewer --threads.") from error


def _numbered(blocks: Iterable[list[str]]) -> Iterator[tuple[int, list[str]]]:
    first = 1
    for lines in blocks:
        yield first, lines
        first += len(lines)


def _start(model: bytes) -> None:
    global _tagger
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to answer.
    threading.Thread(target=_end_with_parent, daemon=True).start()
    _tagger = from_bytes(model)


def _end_with_parent() -> None:
    parent = multiprocessing.parent_process()
    assert parent is not None
    parent.join()
    os._exit(1)


def _tag_block(kind: str, name: str, options: TagOptions, block: tuple[int, list[str]]) -> Output:
    first, lines = block
    with rare_collections():
        if kind == "jsonl":
            records = read_json_lines(lines, name, options.text_field, first)
        else:
            records = read_text(lines, name, "line", first)
        return tag_records(_tagger, list(records), JsonLinesWriter(), name, options)
