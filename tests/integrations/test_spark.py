import datetime
import decimal
import os
import shutil
import socket
from collections import Counter
from unittest.mock import patch

import pytest
from pyspark.sql import SparkSession
from pyspark.sql.functions import col, lit

import segcrf
from benchmarks.local_spark import local_cluster
from segcrf import SegcrfError, Span
from segcrf.integrations.spark import tag_column
from tests.corpora import assert_same_spans, people_and_places
from tests.integrations.watched import WatchedTagger
from tests.manual import deployment_example

pytestmark = [
    pytest.mark.xdist_group("spark"),
    pytest.mark.filterwarnings("ignore:PySpark does not yet fully support pandas"),
]

TEXTS = [document.text for document in people_and_places(200, seed=1)]


@pytest.fixture(scope="module")
def spark():
    if not (shutil.which("java") or os.environ.get("JAVA_HOME")):
        stop = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
        stop("no java on PATH")
    with socket.create_server(("127.0.0.1", 0)) as free:
        connect_server = {
            "spark.plugins": "org.apache.spark.sql.connect.SparkConnectPlugin",
            "spark.connect.grpc.binding.address": "127.0.0.1",
            "spark.connect.grpc.binding.port": str(free.getsockname()[1]),
        }
    # Jobs this small never repay the JVM's optimising compiler.
    with local_cluster(connect_server, JAVA_TOOL_OPTIONS="-XX:TieredStopAtLevel=1 -XX:+UseSerialGC") as session:
        session.conf.set("spark.sql.execution.arrow.maxRecordsPerBatch", "10")
        yield session


@pytest.fixture(scope="module")
def remote(spark):
    """A Spark Connect session, whose server is the same cluster's driver."""
    port = spark.sparkContext.getConf().get("spark.connect.grpc.binding.port")
    # gRPC would otherwise step into the forks of later tests.
    with patch.dict(os.environ, GRPC_ENABLE_FORK_SUPPORT="0"):
        session = SparkSession.builder.remote(f"sc://127.0.0.1:{port}").create()
    session.conf.set("spark.sql.execution.arrow.maxRecordsPerBatch", "10")
    yield session
    session.stop()


@pytest.fixture(params=["classic", "connect"])
def either(request, spark, monkeypatch):
    if request.param == "classic":
        return spark
    session = request.getfixturevalue("remote")
    assert not hasattr(session, "sparkContext")
    monkeypatch.setenv("SPARK_CONNECT_MODE_ENABLED", "1")  # `col` and `lit` go by this.
    return session


@pytest.fixture(scope="module")
def tagger(tiny_model):
    return segcrf.load(tiny_model)


def frame_of(spark, texts, partitions=2):
    """Rows of `id` and `text`, made in the JVM so that only tagging needs a Python worker."""
    return spark.range(len(texts), numPartitions=partitions).withColumn("text", lit(texts)[col("id")])


def assert_as_the_library(rows, texts, tagger, threshold=None):
    assert [(row.id, row.text) for row in rows] == list(enumerate(texts))
    assert any(row.spans for row in rows)
    for row in rows:
        if row.text is None:
            assert row.spans is None
        else:
            spans = [Span(**span.asDict())._replace(token_span=tuple(span.token_span)) for span in row.spans]
            assert_same_spans(spans, tagger.tag(row.text, threshold))


@pytest.mark.parametrize("threshold", [None, 0.01])
def test_every_row_is_kept_with_the_librarys_spans(either, tiny_model, tagger, threshold):
    texts = [*[None] * 10, "", " ", "🙂🙂 Mira ran", None, "Osk Mira Tarn Voss Bay", *TEXTS[:30]]
    rows = tag_column(frame_of(either, texts), tiny_model, "text", "spans", threshold=threshold).collect()
    assert_as_the_library(rows, texts, tagger, threshold)


def test_nested_spans_share_the_array(either, nested_model):
    (row,) = tag_column(frame_of(either, ["Visit Bank of Lisbon"], 1), nested_model, "text", "spans").collect()
    assert [span.text for span in row.spans] == ["Bank of Lisbon", "Lisbon"]


def test_the_manuals_example_runs(spark, tiny_model, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    shutil.copy(tiny_model, "ner.segcrf")
    exec(deployment_example("import tag_column"), {"spark": spark})
    assert "|1|0|9|PER|MiraVoss|[0,2]|" in capsys.readouterr().out.replace(" ", "")


def test_other_columns_pass_through_and_bad_bytes_do_not_end_the_job(either, tagger):
    frame = either.sql(
        "SELECT 1.50 AS `unit.price`, DATE'2024-02-29' AS day, map('a', array(1, null)) AS tags, "
        "CAST(concat(X'FF', CAST(' Mira ran' AS BINARY)) AS STRING) AS `the body`"
    )
    tagged = tag_column(frame, tagger, "the body", "names")
    assert tagged.columns == ["unit.price", "day", "tags", "the body", "names"]
    assert tagged.schema["names"].dataType.simpleString() == (
        "array<struct<start:int,end:int,label:string,text:string,token_span:array<int>,probability:double>>"
    )
    ((*others, names),) = tagged.withColumn("the body", col("the body").cast("binary")).collect()
    assert others == [decimal.Decimal("1.50"), datetime.date(2024, 2, 29), {"a": [1, None]}, b"\xff Mira ran"]
    assert [span[:4] for span in names] == [span[:4] for span in tagger.tag("\ufffd Mira ran")] != []


def test_a_long_batch_keeps_its_rows_in_order(spark, tagger):
    session, texts = spark.newSession(), [*TEXTS, None] * 3
    assert session.conf.get("spark.sql.execution.arrow.maxRecordsPerBatch") == "10000"
    assert_as_the_library(tag_column(frame_of(session, texts, 1), tagger).collect(), texts, tagger)


def test_the_model_is_sent_once_and_loaded_once_a_worker_over_tasks_and_jobs(either, tagger, tmp_path):
    frame = frame_of(either, TEXTS[:100], partitions=4)
    with patch.object(either, "addArtifacts", wraps=either.addArtifacts) as send:
        for _ in range(2):
            assert_as_the_library(tag_column(frame, WatchedTagger(tagger, tmp_path)).collect(), TEXTS[:100], tagger)
    assert send.call_count == 1
    loads = Counter(path.name.split("-")[1] for path in tmp_path.glob("load-*"))
    assert set(loads.values()) == {1}
    assert len(loads) <= 2


def test_no_row_is_lost_or_doubled_when_a_worker_exits_mid_job(spark, tagger, tmp_path):
    texts = [*TEXTS[:75], "Mira pulled the plug", *TEXTS[75:]]
    rows = tag_column(frame_of(spark, texts), WatchedTagger(tagger, tmp_path, fatal=texts[75])).collect()
    assert (tmp_path / "exited").exists()
    assert_as_the_library(rows, texts, tagger)


def test_mistakes_are_refused_before_any_job(either, tiny_model):
    frame = frame_of(either, ["Mira ran"])
    for arguments, options, cause in [
        ((frame, tiny_model, "txet"), {}, "Did you mean 'text'"),
        ((frame, tiny_model, "id"), {}, "holds bigint, not strings"),
        ((frame.select("text", "text"), tiny_model), {}, "several columns"),
        ((frame, tiny_model, "text", "ID"), {}, "already has a column"),
        ((frame, tiny_model), {"threshold": 2}, "threshold"),
        ((frame, "absent.segcrf"), {}, "Cannot read the model"),
    ]:
        with pytest.raises(SegcrfError, match=cause):
            tag_column(*arguments, **options)
