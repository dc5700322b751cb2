"""Tagging a stream: read what has arrived, tag it as one batch, write it, and only then wait for more."""

import logging
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from itertools import chain
from pathlib import Path

from segcrf.corpus.source import STANDARD_INPUT, display_name
from segcrf.errors import SegcrfError
from segcrf.records.columns import check_has_features, choose_layout, read_columns
from segcrf.records.detection import detect_kind
from segcrf.records.json_lines import read_json_lines, with_gold
from segcrf.records.options import TagOptions
from segcrf.records.plain import read_text
from segcrf.records.record import Record
from segcrf.records.stream import read_blocks
from segcrf.records.table import read_table
from segcrf.records.tagging import Output, tag_records
from segcrf.records.writers import make_writer
from segcrf.tagging import Tagger, runtime_of

logger = logging.getLogger(__name__)

# A smaller file is tagged in about the time that a worker takes to start.
SMALLEST_SHARED_BYTES = 4_000_000
_ERRORS_SHOWN = 5
_HEAD_LINES = 1000


def tag_stream(tagger: Tagger, path: Path, write: Callable[[bytes], object], options: TagOptions) -> None:
    """Tag a file, or `-` for standard input, and pass the output to `write` a batch at a time."""
    name = display_name(path)
    if options.n_best is not None:
        tagger.alternatives("", k=options.n_best)  # A bad number is the user's fault, not each record's.
    writer = make_writer(options, tagger.labels)
    sink = _Sink(write, options)
    pending: list[Record] = []

    def flush() -> None:
        sink.take(tag_records(tagger, pending, writer, name, options))
        pending.clear()

    kind, head, rest = _open(path, tagger, options)
    blocks = chain([head], rest)
    if _suits_workers(path, kind, options):
        from segcrf.records.workers import tag_in_workers  # Only now, to spare every other start the import.

        runtime_of(tagger).threads = 1  # The other cores have workers of their own.
        tag_lines = partial(_tag_lines, tagger, kind, name, options)
        with closing(tag_in_workers(tag_lines, blocks, options.threads)) as outputs:
            for output in outputs:
                sink.take(output)
    else:
        for record in _read(kind, head, _lines(blocks, before_waiting=flush), name, tagger, options):
            pending.append(record)  # noqa: PERF402 - `flush` empties the list while it is being filled.
        flush()
    write(writer.finish())
    if sink.errors:
        logger.warning("Records passed through untagged, with their error: %d.", sink.errors)


@dataclass
class _Sink:
    """Writes each batch's output, and answers its errors."""

    write: Callable[[bytes], object]
    options: TagOptions
    errors: int = 0

    def take(self, output: Output) -> None:
        self.write(output.content)
        for error in output.errors:
            if self.options.on_error == "fail":
                raise SegcrfError(f"{error} To pass bad records through, use --on-error keep.")
            self.errors += 1
            if self.errors <= _ERRORS_SHOWN:
                logger.warning("%s", error)


def _open(path: Path, tagger: Tagger, options: TagOptions) -> tuple[str, list[str], Iterator[list[str]]]:
    """Return the kind of input, the first lines, which showed it, and the other blocks."""
    name, blocks = display_name(path), read_blocks(path, options.encoding)
    head = next(blocks, [])
    kind = detect_kind(head, name, options)
    if runtime_of(tagger).feature_names and kind in ("text", "table") and options.format != "text":
        kind, head = "columns", _complete_head(head, blocks, "columns")
        check_has_features(head, name, options, tagger)
    _check_options_fit(kind, name, options)
    if kind == "text":
        logger.info("Reading %s as plain text, one record a %s.", name, options.unit)
    elif kind == "jsonl":
        logger.info("Reading %s as JSON Lines.", name)
    else:
        head = _complete_head(head, blocks, kind)
    return kind, head, blocks


def _suits_workers(path: Path, kind: str, options: TagOptions) -> bool:
    """Whether any block of lines can be tagged alone. A pipe cannot be read ahead, since its results are awaited."""
    by_line = kind == "jsonl" or (kind == "text" and options.unit == "line")
    is_large = path != STANDARD_INPUT and path.is_file() and path.stat().st_size >= SMALLEST_SHARED_BYTES
    return options.threads > 1 and by_line and is_large and options.to == "jsonl"


def _tag_lines(tagger: Tagger, kind: str, name: str, options: TagOptions, lines: list[str], first_line: int) -> Output:
    records = list(_read_lines(kind, lines, name, options, first_line))
    return tag_records(tagger, records, make_writer(options, tagger.labels), name, options)


def _lines(blocks: Iterable[list[str]], before_waiting: Callable[[], None]) -> Iterator[str]:
    for block in blocks:
        yield from block
        before_waiting()


def _read(
    kind: str, head: list[str], lines: Iterator[str], name: str, tagger: Tagger, options: TagOptions
) -> Iterable[Record]:
    if kind in ("text", "jsonl"):
        return _read_lines(kind, lines, name, options, first_line=1)
    if kind == "table":
        return read_table(lines, head, name, options.text_field) if head else ()
    layout = choose_layout(
        head, name, options, runtime_of(tagger).columns, needed=bool(runtime_of(tagger).feature_names)
    )
    return read_columns(lines, head, name, layout)


def _read_lines(kind: str, lines: Iterable[str], name: str, options: TagOptions, first_line: int) -> Iterable[Record]:
    if kind == "text":
        return read_text(lines, name, options.unit, first_line)
    records = read_json_lines(lines, name, options.text_field, first_line)
    return with_gold(records, name) if options.to == "conll" else records


def _check_options_fit(kind: str, name: str, options: TagOptions) -> None:
    """Refuse an option that would have no effect, since the input is then not what the user thinks."""
    for flag, given, kinds in (
        ("--unit", options.unit != TagOptions.unit, ("text",)),
        ("--columns", options.columns, ("columns",)),
        ("--text-field", options.text_field != TagOptions.text_field, ("jsonl", "table")),
    ):
        if given and kind not in kinds:
            raise SegcrfError(f"{name} is read as {kind}, where {flag} has no meaning. Drop it, or give the --format.")


def _complete_head(head: list[str], blocks: Iterator[list[str]], kind: str) -> list[str]:
    """Wait for the first whole sentence of a column file, since a layout cannot be told from less."""
    while len(head) < _HEAD_LINES and not _is_enough(head, kind) and (block := next(blocks, None)):
        head = head + block
    return head


def _is_enough(head: Sequence[str], kind: str) -> bool:
    rows = [index for index, line in enumerate(head) if line.strip() and not line.startswith(("#", "-DOCSTART-"))]
    return bool(rows) and (kind == "table" or not all(map(str.strip, head[rows[0] :])))
