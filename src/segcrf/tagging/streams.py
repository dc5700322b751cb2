"""Tagging a stream: read what has arrived, tag it as one batch, write it, and only then wait for more."""

import logging
from collections.abc import Callable, Iterable, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import takewhile
from pathlib import Path
from typing import NamedTuple

from segcrf.document.spans import Threshold
from segcrf.errors import SegcrfError
from segcrf.formats import Reader, Reading, ReadOptions, Record, Source, WriteOptions, Writer
from segcrf.formats.catalog.conll import ColumnReader
from segcrf.formats.detection import announce, detect, find_files, read_records
from segcrf.formats.options import check_choice
from segcrf.formats.parts import make_writer
from segcrf.formats.report import Report
from segcrf.tagging.tagger import Tagger, runtime_of
from segcrf.tagging.thresholds import figures_of

logger = logging.getLogger(__name__)

# A smaller file is tagged in about the time that a worker takes to start.
SMALLEST_SHARED_BYTES = 4_000_000
_BATCH_CHARACTERS = 2**17
_ERRORS_SHOWN = 5


@dataclass(frozen=True)
class TagOptions:
    """The options of `segcrf tag`."""

    reading: ReadOptions = field(default_factory=ReadOptions)
    writing: WriteOptions = field(default_factory=WriteOptions)
    on_error: str = "fail"
    threshold: Threshold = None
    n_best: int | None = None
    threads: int = 1

    def __post_init__(self) -> None:
        check_choice("on-error", self.on_error, ("fail", "keep"))
        holds, to = make_writer(self.writing).holds, f"--to {self.writing.to}"
        if min(figures_of(self.threshold), default=1) < 0.5 and "overlaps" not in holds:
            raise SegcrfError(f"Spans may overlap below --threshold 0.5, which {to} cannot hold. Use --to jsonl.")
        if self.n_best is not None and "alternatives" not in holds:
            raise SegcrfError(f"{to} has no place for the alternatives of --n-best. Use --to jsonl.")


class _Output(NamedTuple):
    """What a batch gave. Under `--on-error fail`, its content goes only as far as the first bad record."""

    content: bytes
    errors: list[str]


def tag_stream(tagger: Tagger, paths: Sequence[Path], write: Callable[[bytes], object], options: TagOptions) -> None:
    """Tag files, folders or `-` for standard input, and pass the output to `write` a batch at a time."""
    if options.n_best is not None:
        tagger.alternatives("", k=options.n_best)  # A bad number is the user's fault, not each record's.
    stream = _Stream(tagger, write, options)
    files = find_files(paths, stream.reading)
    stream.reading.names_files = files != list(paths[:1])
    try:
        for path in files:
            stream.take(announce(open_reader(Source(path, stream.reading), tagger, is_alone=len(files) == 1)))
    except SegcrfError:
        stream.flush()  # What came before a fault is written, as before a bad record.
        raise
    stream.finish()


def tag_records(tagger: Tagger, records: Sequence[Record], threshold: Threshold, n_best: int | None) -> None:
    """Give each record its results. They share one time limit, or a request could hold thousands of slow texts."""
    runtime = runtime_of(tagger)
    documents = runtime.cut([record.document for record in records])
    for record, document, spans in zip(records, documents, tagger.tag_many(documents, threshold), strict=True):
        record.document, record.predicted, record.by_nested_model = document, spans, runtime.lattice.nested
        if n_best:
            record.alternatives = tagger.alternatives(document, k=n_best)


class _Stream:
    """Gathers records into batches, writes each batch's output, and answers its errors."""

    def __init__(self, tagger: Tagger, write: Callable[[bytes], object], options: TagOptions) -> None:
        self._tagger, self._write, self._options = tagger, write, options
        self._writer = make_writer(options.writing)
        self._pending: list[Record] = []
        self._size = self._errors = 0
        keeps_bad, columns = options.on_error == "keep", runtime_of(tagger).columns
        self.reading = Reading(options.reading, model_columns=columns, keeps_bad=keeps_bad, before_waiting=self.flush)

    def take(self, reader: Reader) -> None:
        path = reader.source.path
        # A pipe cannot be read ahead, since its results are awaited.
        is_large = not reader.source.is_live and path.stat().st_size >= SMALLEST_SHARED_BYTES
        # CUDA does not survive a fork, and a GPU needs no second copy of the model.
        has_workers = self._options.threads > 1 and runtime_of(self._tagger).device == "cpu"
        if has_workers and is_large and reader.is_by_line and self._writer.is_by_line:
            self._share_out(reader)
            return
        for record in read_records(reader):
            self._pending.append(record)
            self._size += len(record.document.text) + 16  # Empty texts fill a batch too.
            if self._size >= _BATCH_CHARACTERS or record.error:
                self.flush()

    def flush(self) -> None:
        records, self._pending, self._size = self._pending, [], 0
        self._writer.prepare(records, self.reading)
        self._emit(_tag_batch(self._tagger, records, self._writer, self._options))

    def finish(self) -> None:
        self.flush()
        for content in self._writer.finish():
            self._write(content)
        self.reading.report.log()
        if self._errors:
            logger.warning("Records passed through untagged, with their error: %d.", self._errors)

    def _share_out(self, reader: Reader) -> None:
        from segcrf.tagging.workers import map_in_workers  # Only now, to spare every other start the import.

        self.flush()
        runtime = runtime_of(self._tagger)
        threads, runtime.threads = runtime.threads, 1  # The other cores have workers of their own.
        reading = replace(self.reading, report=Report(), keeps_bad=True, before_waiting=None)
        tag_part = partial(_tag_part, self._tagger, type(reader), reader.source.path, reading, self._options)
        with closing(map_in_workers(tag_part, reader.source.raw_blocks(), self._options.threads)) as outputs:
            for output in outputs:
                self._emit(output)
        runtime.threads = threads

    def _emit(self, output: _Output) -> None:
        self._write(output.content)
        for error in output.errors:
            if self._options.on_error == "fail":
                # A wrong encoding is the whole file's fault, and passing its records through is no remedy.
                remedy = "" if "--encoding" in error else " To pass bad records through, use --on-error keep."
                raise SegcrfError(error + remedy)
            self._errors += 1
            if self._errors <= _ERRORS_SHOWN:
                logger.warning("%s", error)


def open_reader(source: Source, tagger: Tagger, is_alone: bool) -> Reader:
    reader, options = detect(source), source.options
    if runtime_of(tagger).feature_names and not reader.holds_features and options.format != "text":
        reader = _as_columns(source, tagger)
    for name in ("unit", "columns", "text_field") if is_alone else ():
        # An option that would have no effect shows that the input is not what the user thinks.
        if getattr(options, name) != getattr(ReadOptions, name) and name not in reader.flags:
            flag = f"--{name.replace('_', '-')}"
            raise SegcrfError(
                f"{source.name} is read as {reader.title}, where {flag} has no meaning. Give the --format."
            )
    return reader


def _as_columns(source: Source, tagger: Tagger) -> Reader:
    """A model's need is evidence of columns only if it knows their values: short sentences may be as wide as a row."""
    runtime = runtime_of(tagger)
    needed = ", ".join(runtime.feature_names)
    with suppress(SegcrfError):
        reader = ColumnReader(source)
        sample = Source(source.path, replace(source.reading, before_waiting=None), part=(1, "\n".join(source.sample)))
        first = next((record for record in ColumnReader(sample).read() if not record.is_filler), None)
        if first is None or (first.document.features and runtime.knows_features(first.document)):
            return reader
    raise SegcrfError(
        f"{source.name} seems to be text alone, and the model needs token features: {needed}. "
        "Give a column file or JSON Lines with them. If this is a column file, add --format conll."
    )


def _tag_part(
    tagger: Tagger, reader: type[Reader], path: Path, reading: Reading, options: TagOptions, part: tuple[int, str]
) -> _Output:
    records = list(read_records(reader(Source(path, reading, part=part))))
    return _tag_batch(tagger, records, make_writer(options.writing), options)


def _tag_batch(tagger: Tagger, records: list[Record], writer: Writer, options: TagOptions) -> _Output:
    _tag_or_fail(tagger, [record for record in records if record.has_text], options)
    errors = [record.error for record in records if record.error]
    written: Iterable[Record] = takewhile(lambda record: not record.error, records)
    return _Output(b"".join(writer.encode(list(written) if errors and options.on_error == "fail" else records)), errors)


def _tag_or_fail(tagger: Tagger, records: list[Record], options: TagOptions) -> None:
    try:
        tag_records(tagger, records, options.threshold, options.n_best)
    except SegcrfError as error:
        if len(records) == 1:
            records[0].fail(error)
            return
        for record in records:  # Only one at a time shows which is at fault.
            _tag_or_fail(tagger, [record], options)
