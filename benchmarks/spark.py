"""`tag_column` on one and on two workers of a local cluster, and what a billion documents would cost."""

import time
from itertools import cycle, islice
from pathlib import Path
from statistics import mean
from tempfile import TemporaryDirectory

import pyarrow as pa
from pyarrow import parquet
from pyspark.sql import SparkSession

import segcrf
from benchmarks.harness import Benchmark, Record, table
from benchmarks.harness.processes import seconds
from benchmarks.harness.product import MODEL_FLAG, same_spans, tag_all, tokens_of
from benchmarks.harness.text import news
from benchmarks.local_spark import local_cluster
from segcrf import SegcrfError, Span, Tagger
from segcrf.integrations.spark import tag_column

FILES = 4
WARM_UP_DOCUMENTS = 2000
# The hours that a billion documents take at one a second.
BILLION_HOURS = 1e9 / 3600


def write_table(folder: Path, texts: list[str], count: int) -> Path:
    """Write `count` rows, in which row i has the text i modulo their number."""
    folder.mkdir()
    for first in range(FILES):
        ids = range(first, count, FILES)
        rows = pa.table({"id": ids, "text": [texts[index % len(texts)] for index in ids]})
        parquet.write_table(rows, folder / f"{first}.parquet")
    return folder


def job_seconds(spark: SparkSession, tagger: Tagger, source: Path, target: Path, workers: int) -> float:
    """Time a job from Parquet to Parquet. A worker has one core, so one partition keeps one worker busy."""
    start = time.perf_counter()
    frame = spark.read.parquet(str(source)).coalesce(workers)
    tag_column(frame, tagger).write.mode("overwrite").parquet(str(target))
    elapsed = time.perf_counter() - start
    if len(list(target.glob("*.parquet"))) != workers:
        raise SegcrfError(f"The job did not run as {workers} tasks.")
    return elapsed


def count_faults(target: Path, expected: list[list[Span]], count: int) -> int:
    """Count the rows that are missing, doubled, or unlike the library's."""
    right, rows = set(), 0
    for file in target.glob("*.parquet"):
        for batch in parquet.ParquetFile(file).iter_batches(1000, columns=["id", "spans"]):
            for row in batch.to_pylist():
                rows += 1
                if same_spans(row["spans"], expected[row["id"] % len(expected)]):
                    right.add(row["id"])
    return max(count, rows) - len(right)


def measure(model: Path, count: int) -> Record:
    texts, tagger = news(by_sentence=False), segcrf.load(model)
    expected = list(tagger.tag_many(texts))
    tokens = mean(map(len, tokens_of(model, texts)))

    def speed(elapsed: float, cores: int) -> dict[str, float]:
        return {
            "documents_a_second": round(count / elapsed),
            "tokens_a_second": round(tokens * count / elapsed),
            "core_hours_a_billion": round(BILLION_HOURS * cores * elapsed / count),
        }

    speeds = {"`tag_many`, one thread": speed(seconds(tag_all, tagger, islice(cycle(texts), count)), 1)}
    with TemporaryDirectory() as folder, local_cluster() as spark:
        source, target = write_table(Path(folder, "in"), texts, count), Path(folder, "out")
        # Starts the Python workers and lets the JVMs compile, which a long job does only once.
        job_seconds(spark, tagger, write_table(Path(folder, "few"), texts, min(count, WARM_UP_DOCUMENTS)), target, 2)
        for workers, name in ((1, "Spark, one worker"), (2, "Spark, two workers")):
            speeds[name] = speed(job_seconds(spark, tagger, source, target, workers), workers)
            if faults := count_faults(target, expected, count):
                raise SegcrfError(f"{faults} rows were lost, doubled or wrong.")
    return {"model": model.name, "documents": count, "tokens_a_document": round(tokens), "runs": speeds}


def draw(record: Record) -> str:
    title = f"Documents of {record['tokens_a_document']} tokens"
    rows = ([name, *(f"{value:,}" for value in speed.values())] for name, speed in record["runs"].items())
    return table([title, "Documents a second", "Tokens a second", "Core-hours for a billion"], rows)


FLAGS = {"--documents": {"type": int, "default": 40_000}}
BENCHMARK = Benchmark.timing(__doc__, "spark", measure, draw, MODEL_FLAG | FLAGS)

if __name__ == "__main__":
    BENCHMARK.main()
