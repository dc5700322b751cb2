"""Parquet, whose rows are the records of any JSON format. Only a batch of them is in memory at a time."""

import io
import json
import pickle
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from itertools import chain, islice
from tempfile import SpooledTemporaryFile
from typing import Any

from segcrf.document.spans import Span
from segcrf.errors import SegcrfError
from segcrf.formats import Reader, Record, Source, WriteOptions, Writer
from segcrf.formats.catalog.jsonl import fields_of
from segcrf.formats.decoding import PARQUET_START
from segcrf.formats.json_records import reader_of
from segcrf.formats.json_values import dump_line
from segcrf.formats.record import located
from segcrf.formats.rows import Rows, Storable, plain
from segcrf.formats.source import check_held
from segcrf.support.extras import require

_ROWS_READ = 256
_READ_BUFFER_BYTES = 2**20
_GROUP_CHARACTERS = 2**21
_SPOOLED_IN_MEMORY = 2**24


class ParquetReader(Reader):
    """The `row_reader` is that of the rows' format. The `batches` of rows can be had once, in place of `read`."""

    names = ("parquet",)
    title = "Parquet"
    suffixes = (".parquet",)
    signature = PARQUET_START
    flags = ("text_field",)
    holds_features = True

    def __init__(self, source: Source) -> None:
        super().__init__(source)
        with located(f"{source.name}, to be read as Parquet"):
            self._arrow, self._parquet = require("pyarrow", "parquet"), require("pyarrow.parquet", "parquet")
        batches = self._schema_and_batches()
        self.schema = next(batches)
        self._encoded = [field.name for field in self.schema if isinstance(field.type, self._arrow.JsonType)]
        sample = list(islice(batches, 1))
        self.batches: Iterator[list[dict[str, Any]]] = chain(sample, batches)
        self.row_reader = reader_of(self._rows(chain(*sample)))
        self.title = f"Parquet, with rows as in {self.row_reader.title}"

    def read(self) -> Iterator[Record]:
        return type(self.row_reader)(self._rows(chain.from_iterable(self.batches))).read()

    def decoded(self, row: dict[str, Any]) -> dict[str, Any]:
        """Parse its columns of JSON."""
        with self._refusing_damage():
            return row | {name: json.loads(row[name] or "null") for name in self._encoded}

    def _rows(self, rows: Iterable[dict[str, Any]]) -> Rows:
        return Rows(self.source.path, self.source.reading, map(self.decoded, rows), _features(self.schema.metadata))

    def _schema_and_batches(self) -> Iterator[Any]:
        size = 0
        with self._refusing_damage(), self.source.open() as content:
            file = self._parquet.ParquetFile(content, buffer_size=_READ_BUFFER_BYTES, pre_buffer=False)
            yield file.schema_arrow
            for batch in file.iter_batches(_ROWS_READ, use_threads=False):
                if self.source.reading.is_corpus:
                    check_held(size := size + batch.nbytes, self.source)
                yield batch.to_pylist()

    @contextmanager
    def _refusing_damage(self) -> Iterator[None]:
        try:
            yield
        except (SegcrfError, MemoryError):
            raise
        except (self._arrow.ArrowException, OSError, ValueError, OverflowError) as error:
            cause = str(error).partition("\n")[0].rstrip(". ")
            raise SegcrfError(
                f"{self.source.name}: this is not a sound Parquet file ({cause}). Copy it again."
            ) from error


class ParquetWriter(Writer):
    """The record of JSON Lines, a column a field. A file has one schema, so rows wait on disk until it is known.

    A field whose values no one type fits becomes a column of JSON.
    """

    name = "parquet"
    suffixes = (".parquet",)
    holds = ("tokens", "overlaps", "alternatives")

    def __init__(self, options: WriteOptions) -> None:
        super().__init__(options)
        self._arrow, self._parquet = require("pyarrow", "parquet"), require("pyarrow.parquet", "parquet")
        self._spool = SpooledTemporaryFile(_SPOOLED_IN_MEMORY)  # noqa: SIM115
        self._storable = Storable(keeps_types=True)
        self._rows: list[dict[str, Any]] = []
        self._types: dict[str, Any] = {}
        self._size = self._groups = 0

    def write(self, record: Record) -> bytes:
        self._rows.append(self._storable(fields_of(record)))
        self._size += len(record.text) + len(repr(record.fields)) + 100
        if self._size >= _GROUP_CHARACTERS:
            self._end_group()
        return b""

    def finish(self) -> Iterator[bytes]:
        self._end_group()
        arrow, sink = self._arrow, Sink()
        types = self._types or {"text": arrow.string(), "spans": self._spans_type()}
        schema = arrow.schema({name: kind if self._can_store(kind) else arrow.json_() for name, kind in types.items()})
        with self._spool, self._parquet.ParquetWriter(sink, schema) as writer:
            self._spool.seek(0)
            for _ in range(self._groups):
                rows = pickle.load(self._spool)
                writer.write_batch(arrow.record_batch([self._column(rows, field) for field in schema], schema=schema))
                yield sink.take()
        yield sink.take()
        self._storable.warn("Parquet")

    def _end_group(self) -> None:
        arrow, rows, self._rows, self._size = self._arrow, self._rows, [], 0
        for name in {name: None for row in rows for name in row}:
            known = self._types.get(name, self._spans_type() if name == "spans" else arrow.null())
            try:
                kinds = known, arrow.array([row.get(name) for row in rows]).type
                schemas = [arrow.schema({name: kind}) for kind in kinds]
                self._types[name] = arrow.unify_schemas(schemas, promote_options="permissive").field(0).type
            except (arrow.ArrowException, ValueError, TypeError, OverflowError):
                self._types[name] = arrow.json_()
        if rows:
            pickle.dump(rows, self._spool)
            self._groups += 1

    def _spans_type(self) -> Any:
        """The same in every file, even one with no span."""
        example = Span(0, 1, "label", "text", (0, 1)).as_dict()
        return self._arrow.array([[example]]).type

    def _can_store(self, kind: Any) -> bool:
        """Parquet has no place for an object with no members."""
        with suppress(self._arrow.ArrowNotImplementedError):
            self._parquet.ParquetWriter(io.BytesIO(), self._arrow.schema({"column": kind})).close()
            return True
        return False

    def _column(self, rows: list[dict[str, Any]], field: Any) -> Any:
        values = [row.get(field.name) for row in rows]
        if isinstance(field.type, self._arrow.JsonType):
            values = [None if value is None else dump_line(plain(value)).decode().rstrip() for value in values]
        try:
            return self._arrow.array(values, field.type)
        except self._arrow.ArrowException as error:
            raise SegcrfError(f"Parquet cannot hold the field {field.name!r} ({error}). Use --to jsonl.") from error


class Sink(io.RawIOBase):
    """Holds what is written only until it is taken."""

    def __init__(self) -> None:
        self._pieces: list[bytes] = []

    def writable(self) -> bool:
        return True

    def write(self, content: Any) -> int:
        self._pieces.append(bytes(content))
        return len(self._pieces[-1])

    def take(self) -> bytes:
        pieces, self._pieces = self._pieces, []
        return b"".join(pieces)


def _features(metadata: dict[bytes, bytes] | None) -> object:
    """What Hugging Face's `datasets` noted of the columns, if it wrote the file."""
    try:
        return json.loads((metadata or {})[b"huggingface"])["info"]["features"]
    except (LookupError, TypeError, ValueError):
        return None
