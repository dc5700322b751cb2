"""Tagging a column of a Spark DataFrame."""

# ruff: noqa: E402 - the extra is checked before it is imported.

from collections.abc import Iterator
from functools import partial

from segcrf.document.spans import Threshold
from segcrf.errors import SegcrfError, suggest
from segcrf.support.extras import require
from segcrf.support.files import PathLike
from segcrf.tagging import Tagger, load

require("pyspark", "spark")
require("pyarrow", "spark")
require("pandas", "spark")  # `mapInArrow` insists on it.

import pyarrow as pa
from pyspark import Broadcast
from pyspark.sql import DataFrame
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
        model: A tagger, or a model file that the driver can read.
        threshold: As for `Tagger.tag`.
    """
    index = _find_input(frame.schema, input_column)
    if output_column.lower() in map(str.lower, frame.columns):
        raise SegcrfError(f"The frame already has a column {output_column!r}. Drop it, or name another for the spans.")
    tagger = model if isinstance(model, Tagger) else load(model)
    tagger.tag("raw text", threshold)  # A mistake shows now, rather than in every task.
    # Spark sends a broadcast to each executor once, and a Python worker keeps its value from task to task.
    shipped = frame.sparkSession.sparkContext.broadcast(tagger)
    # `mapInArrow` looks columns up by name, which fails for one that has a dot or is there twice.
    numbered = frame.toDF(*(f"_{place}" for place in range(len(frame.columns))))
    schema = StructType([*numbered.schema, StructField("spans", from_arrow_type(pa.list_(_SPAN)))])
    tagged = numbered.mapInArrow(partial(_tag_batches, shipped, index, threshold), schema)
    return tagged.toDF(*frame.columns, output_column)


def _find_input(schema: StructType, name: str) -> int:
    if name not in schema.names:
        raise SegcrfError(f"The frame has no column {name!r}. {suggest(name, schema.names)}")
    if schema.names.count(name) > 1:
        raise SegcrfError(f"The frame has several columns {name!r}. Rename or drop all but one.")
    if not isinstance(kind := schema[name].dataType, StringType):
        raise SegcrfError(f"The column {name!r} holds {kind.simpleString()}, not strings. Cast it, or name another.")
    return schema.names.index(name)


def _tag_batches(
    shipped: "Broadcast[Tagger]", index: int, threshold: Threshold, batches: Iterator[pa.RecordBatch]
) -> Iterator[pa.RecordBatch]:
    for batch in batches:
        # Spark does not check that a string is UTF-8, and one bad byte should not end a job.
        cells = batch.column(index).cast(pa.large_binary()).to_pylist()
        found = shipped.value.tag_many((cell.decode(errors="replace") for cell in cells if cell is not None), threshold)
        spans = [None if cell is None else next(found) for cell in cells]
        yield batch.append_column("spans", pa.array(spans, pa.list_(_SPAN)))
