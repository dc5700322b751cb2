"""`tag_column` on one and on two workers of a local cluster, and what a billion documents would cost."""

import os
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import cycle, islice
from pathlib import Path
from statistics import mean
from tempfile import TemporaryDirectory

import psutil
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
WAKING_DOCUMENTS = 2000
# By workers and cores. Given a second core, a lone worker's JVM runs there, beside its Python process.
RUNS = {
    "Spark, one worker on one core": (1, 1),
    "Spark, one worker on two cores": (1, 2),
    "Spark, two workers on two cores": (2, 2),
}
# The hours that a billion documents take at one a second.
BILLION_HOURS = 1e9 / 3600


def write_table(folder: Path, texts: list[str], count: int) -> Path:
    """Write `count` rows, in which row i has the text i modulo their number. Each file has the same mix."""
    folder.mkdir()
    for file in range(FILES):
        ids = range(file * count // FILES, (file + 1) * count // FILES)
        rows = pa.table({"id": ids, "text": [texts[index % len(texts)] for index in ids]})
        parquet.write_table(rows, folder / f"{file}.parquet")
    return folder


def cluster() -> list[psutil.Process]:
    """This program, and every process that Spark has started for it."""
    return [psutil.Process(), *psutil.Process().children(recursive=True)]


@contextmanager
def held_to(cores: int) -> Iterator[None]:
    """Keep every thread of the cluster on so many cores. One that starts meanwhile inherits that."""

    def allow(allowed: list[int]) -> None:
        for process in cluster():
            for thread in process.threads():
                with suppress(ProcessLookupError):  # It has just ended.
                    os.sched_setaffinity(thread.id, allowed)

    if len(available := sorted(os.sched_getaffinity(0))) < cores:
        raise SegcrfError(f"This needs {cores} cores.")
    allow(available[:cores])
    try:
        yield
    finally:
        allow(available)


@contextmanager
def counting_processor_seconds() -> Iterator[Counter[str]]:
    """By the end of the block, the result has those of the JVMs and of Python. An idle worker may end meanwhile."""
    used, before = Counter(), {process: sum(process.cpu_times()[:2]) for process in cluster()}
    yield used
    for process in cluster():
        used["java" if process.name() == "java" else "python"] += sum(process.cpu_times()[:2]) - before.get(process, 0)


def job_seconds(spark: SparkSession, tagger: Tagger, source: Path, target: Path, workers: int) -> float:
    """Time a job from Parquet to Parquet. A worker runs one task at a time, so one partition keeps one worker busy."""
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
    used = {}
    with TemporaryDirectory() as folder, local_cluster() as spark:
        source, target = write_table(Path(folder, "in"), texts, count), Path(folder, "out")
        few = write_table(Path(folder, "few"), texts, min(count, WAKING_DOCUMENTS))
        # A long job compiles the JVMs' code only once. Most of that takes a job of this size.
        job_seconds(spark, tagger, source, target, 2)
        for name, (workers, cores) in RUNS.items():
            job_seconds(spark, tagger, few, target, 2)  # Spark ends a Python worker that has been idle for a minute.
            with held_to(cores), counting_processor_seconds() as spent:
                speeds[name] = speed(job_seconds(spark, tagger, source, target, workers), cores)
            used[name] = {kind: round(total, 1) for kind, total in spent.items()}
            if faults := count_faults(target, expected, count):
                raise SegcrfError(f"{faults} rows were lost, doubled or wrong.")
    return {
        "model": model.name,
        "documents": count,
        "tokens_a_document": round(tokens),
        "runs": speeds,
        "processor_seconds": used,
    }


def draw(record: Record) -> str:
    title = f"Documents of {record['tokens_a_document']} tokens"
    rows = ([name, *(f"{value:,}" for value in speed.values())] for name, speed in record["runs"].items())
    return table([title, "Documents a second", "Tokens a second", "Core-hours for a billion"], rows)


FLAGS = {"--documents": {"type": int, "default": 400_000}}
BENCHMARK = Benchmark.timing(__doc__, "spark", measure, draw, MODEL_FLAG | FLAGS)

if __name__ == "__main__":
    BENCHMARK.main()
