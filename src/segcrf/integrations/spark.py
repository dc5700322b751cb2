"""Tagging a column of a Spark DataFrame."""

# ruff: noqa: E402 - the extra is checked before it is imported.

import pickle
from collections.abc import Iterator
from functools import cache, lru_cache, partial
from hashlib import sha256
from pathlib import Path
from tempfile import TemporaryDirectory
from weakref import WeakKeyDictionary

from segcrf.document.spans import Threshold
from segcrf.errors import SegcrfError, suggest
from segcrf.support.extras import require
from segcrf.support.files import PathLike, atomic_write
from segcrf.tagging import Tagger, load

require("pyspark", "spark")
require("pyarrow", "spark")
require("pandas", "spark")  # `mapInArrow` insists on it.

import pyarrow as pa
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql.pandas.types import from_arrow_type
from pyspark.sql.types import StringType, StructField, StructType

__all__ = ["tag_column"]

# In the order of `Span`'s fields, so that Arrow takes spans as the tuples that they are.
_SPAN = pa.struct(
    [
        ("start", pa.int32()),
        ("end", pa.int32()),
        ("label", pa.string()),
        ("text", pa.string()),
        ("token_span", pa.list_(pa.int32())),
        ("probability", pa.float64()),
    ]
)
# Spans go to Arrow this many rows at a time. Those of a whole batch would keep Python's cycle collector busy.
_ROWS_AT_A_TIME = 256
# In a Python worker, which may serve several columns or jobs in turn.
_MODELS_KEPT = 4
# Given a file again, Spark Connect would upload it again, and a classic session would warn.
_SHIPPED: WeakKeyDictionary[SparkSession, set[Path]] = WeakKeyDictionary()


def tag_column(
    frame: DataFrame,
    model: PathLike | Tagger,
    input_column: str = "text",
    output_column: str = "spans",
    *,
    threshold: Threshold = None,
) -> DataFrame:
    """Add a column that holds an array of span structs. Every row is kept: a null text gives null.

    Args:
        model: A tagger, or a model file that this program can read.
        threshold: As for `Tagger.tag`.
    """
    index = _find_input(frame.schema, input_column)
    if output_column.lower() in map(str.lower, frame.columns):
        raise SegcrfError(f"The frame already has a column {output_column!r}. Drop it, or name another for the spans.")
    tagger = model if isinstance(model, Tagger) else load(model)
    tagger.tag("raw text", threshold)  # A mistake shows now, rather than in every task.
    name = _ship(tagger, frame.sparkSession)
    # `mapInArrow` looks columns up by name, which fails for one that has a dot or is there twice.
    numbered = frame.toDF(*(f"_{place}" for place in range(len(frame.columns))))
    schema = StructType([*numbered.schema, StructField("spans", from_arrow_type(pa.list_(_SPAN)))])
    tagged = numbered.mapInArrow(partial(_tag_batches, name, index, threshold), schema)
    return tagged.toDF(*frame.columns, output_column)


def _find_input(schema: StructType, name: str) -> int:
    if name not in schema.names:
        raise SegcrfError(f"The frame has no column {name!r}. {suggest(name, schema.names)}")
    if schema.names.count(name) > 1:
        raise SegcrfError(f"The frame has several columns {name!r}. Rename or drop all but one.")
    if not isinstance(kind := schema[name].dataType, StringType):
        raise SegcrfError(f"The column {name!r} holds {kind.simpleString()}, not strings. Cast it, or name another.")
    return schema.names.index(name)


def _ship(tagger: Tagger, session: SparkSession) -> str:
    """Have Spark send each executor the tagger once, as a file, since Spark Connect has no broadcast. Give its name."""
    content = pickle.dumps(tagger)
    path = Path(_outbox().name, f"segcrf-{sha256(content).hexdigest()}.pickle")
    if not path.exists():
        with atomic_write(path) as file:
            file.write(content)
    if path not in (shipped := _SHIPPED.setdefault(session, set())):
        session.addArtifacts(str(path), file=True)
        shipped.add(path)
    return path.name


@cache
def _outbox() -> TemporaryDirectory[str]:
    """It lasts as long as the program, since a classic driver serves a file from here to executors that join later."""
    return TemporaryDirectory(prefix="segcrf-")


@lru_cache(_MODELS_KEPT)
def _receive(name: str) -> Tagger:
    from pyspark import SparkFiles  # Only now, since the client-only package of Spark Connect lacks it.

    with Path(SparkFiles.get(name)).open("rb") as file:
        tagger: Tagger = pickle.load(file)
    return tagger


def _tag_batches(
    name: str, index: int, threshold: Threshold, batches: Iterator[pa.RecordBatch]
) -> Iterator[pa.RecordBatch]:
    for batch in batches:
        for first in range(0, len(batch), _ROWS_AT_A_TIME):
            rows = batch.slice(first, _ROWS_AT_A_TIME)
            yield rows.append_column("spans", _tag_texts(_receive(name), rows.column(index), threshold))


def _tag_texts(tagger: Tagger, texts: pa.Array, threshold: Threshold) -> pa.Array:
    # Spark does not check that a string is UTF-8, and one bad byte should not end a job.
    cells = texts.cast(pa.large_binary()).to_pylist()
    found = tagger.tag_many((cell.decode(errors="replace") for cell in cells if cell is not None), threshold)
    return pa.array([None if cell is None else next(found) for cell in cells], pa.list_(_SPAN))
