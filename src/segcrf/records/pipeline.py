"""Tagging a stream: read what has arrived, tag it as one batch, write it, and only then wait for more."""

import gc
import logging
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING

from segcrf.corpus.report import Place
from segcrf.corpus.source import display_name
from segcrf.errors import SegcrfError
from segcrf.records.columns import choose_layout, read_columns
from segcrf.records.detection import detect_kind
from segcrf.records.json_lines import read_json_lines, with_gold
from segcrf.records.options import TagOptions
from segcrf.records.plain import read_text
from segcrf.records.record import Record
from segcrf.records.stream import read_blocks
from segcrf.records.table import read_table
from segcrf.records.writers import make_writer

if TYPE_CHECKING:
    from segcrf.runtime import Tagger

logger = logging.getLogger(__name__)

_ERRORS_SHOWN = 5
_HEAD_LINES = 1000


def tag_stream(tagger: "Tagger", path: Path, write: Callable[[bytes], object], options: TagOptions) -> None:
    """Tag a file, or `-` for standard input, and pass the output to `write` a batch at a time."""
    name = display_name(path)
    if options.n_best is not None:
        tagger.alternatives("", k=options.n_best)  # A bad number is the user's fault, not each record's.
    writer = make_writer(options, tagger.labels)
    pending: list[Record] = []
    errors = 0

    def flush() -> None:
        nonlocal errors
        _tag(tagger, pending, name, options)
        for index, record in enumerate(pending):
            if not record.error:
                continue
            if options.on_error == "fail":
                write(writer.encode(pending[:index]))
                raise SegcrfError(f"{record.error} To pass bad records through, use --on-error keep.")
            errors += 1
            if errors <= _ERRORS_SHOWN:
                logger.warning("%s", record.error)
        write(writer.encode(pending))
        pending.clear()

    with _rare_collections():
        for record in _read(read_blocks(path, options.encoding), name, tagger, options, before_waiting=flush):
            pending.append(record)  # noqa: PERF402 - `flush` empties the list while it is being filled.
        flush()
    write(writer.finish())
    if errors:
        logger.warning("Records passed through untagged, with their error: %d.", errors)


@contextmanager
def _rare_collections() -> Iterator[None]:
    """Keep the cycle collector from walking a batch's records again and again: they hold no cycles."""
    thresholds = gc.get_threshold()
    gc.set_threshold(100_000)
    try:
        yield
    finally:
        gc.set_threshold(*thresholds)


def _read(
    blocks: Iterator[list[str]], name: str, tagger: "Tagger", options: TagOptions, before_waiting: Callable[[], None]
) -> Iterable[Record]:
    head = next(blocks, [])
    needs_columns = bool(tagger.feature_names)
    kind = detect_kind(head, name, options, needs_columns=needs_columns)
    _check_options_fit(kind, name, options)
    if kind in ("columns", "table"):
        head = _complete_head(head, blocks, kind)

    def lines() -> Iterator[list[str]]:
        for block in chain([head], blocks):
            yield block
            before_waiting()

    stream = chain.from_iterable(lines())
    if kind == "text":
        logger.info("Reading %s as plain text, one record a %s.", name, options.unit)
        return read_text(stream, name, options.unit)
    if kind == "jsonl":
        logger.info("Reading %s as JSON Lines.", name)
        records = read_json_lines(stream, name, options.text_field)
        return with_gold(records, name) if options.to == "conll" else records
    if kind == "table":
        return read_table(stream, head, name, options.text_field) if head else ()
    return read_columns(stream, head, name, choose_layout(head, name, options, tagger.columns, needed=needs_columns))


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


def _tag(tagger: "Tagger", records: Sequence[Record], name: str, options: TagOptions) -> None:
    """Fill in each record's results, or its error."""
    good = [(record, record.document) for record in records if record.document is not None]
    try:
        documents = [document.cut(tagger.tokenizer, keep_spans=False) for _, document in good]
        found = tagger.tag_many(documents, threshold=options.threshold)
        for (record, _), document, spans in zip(good, documents, found, strict=True):
            record.document, record.spans = document, spans
            if options.n_best:
                record.alternatives = tagger.alternatives(document, k=options.n_best)
    except SegcrfError as error:
        if len(good) == 1:
            record = good[0][0]
            record.fields = record.fields or {"input": good[0][1].text}
            record.document, record.error = None, f"{Place(name, record.line)}: {error}"
            return
        for record, _ in good:  # Only one at a time shows which is at fault.
            _tag(tagger, [record], name, options)
