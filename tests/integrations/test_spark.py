import datetime
import decimal
import os
import shutil
from collections import Counter

import pytest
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
    # Jobs this small never repay the JVM's optimising compiler.
    with local_cluster(JAVA_TOOL_OPTIONS="-XX:TieredStopAtLevel=1 -XX:+UseSerialGC") as session:
        session.conf.set("spark.sql.execution.arrow.maxRecordsPerBatch", "10")
        yield session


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
def test_every_row_is_kept_with_the_librarys_spans(spark, tiny_model, tagger, threshold):
    texts = [*[None] * 10, "", " ", "🙂🙂 Mira ran", None, "Osk Mira Tarn Voss Bay", *TEXTS[:30]]
    rows = tag_column(frame_of(spark, texts), tiny_model, "text", "spans", threshold=threshold).collect()
    assert_as_the_library(rows, texts, tagger, threshold)


def test_nested_spans_share_the_array(spark, nested_model):
    (row,) = tag_column(frame_of(spark, ["Visit Bank of Lisbon"], 1), nested_model, "text", "spans").collect()
    assert [span.text for span in row.spans] == ["Bank of Lisbon", "Lisbon"]


def test_the_manuals_example_runs(spark, tiny_model, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    shutil.copy(tiny_model, "ner.segcrf")
    exec(deployment_example("import tag_column"), {"spark": spark})
    assert "|1|0|9|PER|MiraVoss|[0,2]|" in capsys.readouterr().out.replace(" ", "")


def test_other_columns_pass_through_and_bad_bytes_do_not_end_the_job(spark, tagger):
    frame = spark.sql(
        "SELECT 1.50 AS `unit.price`, DATE'2024-02-29' AS day, map('a', array(1, null)) AS tags, "
        "CAST(concat(X'FF', CAST(' Mira ran' AS BINARY)) AS STRING) AS `the body`"
    )
    tagged = tag_column(frame, tagger, "the body", "names")
    assert tagged.columns == ["unit.price", "day", "tags", "the body", "names"]
    assert tagged.schema["names"].dataType.simpleString() == (
        "array<struct<start:int,end:int,label:string,text:string,token_span:array<int>,probability:double>>"
    )
    ((*others, names),) = tagged.collect()
    assert others == [decimal.Decimal("1.50"), datetime.date(2024, 2, 29), {"a": [1, None]}, "\ufffd Mira ran"]
    assert [span[:4] for span in names] == [span[:4] for span in tagger.tag("\ufffd Mira ran")] != []


def test_the_model_is_loaded_once_a_worker(spark, tagger, tmp_path):
    frame = frame_of(spark, TEXTS, partitions=10)
    assert_as_the_library(tag_column(frame, WatchedTagger(tagger, tmp_path)).collect(), TEXTS, tagger)
    loads = Counter(path.name.split("-")[1] for path in tmp_path.glob("load-*"))
    assert set(loads.values()) == {1}
    assert len(loads) <= 2


def test_no_row_is_lost_or_doubled_when_a_worker_exits_mid_job(spark, tagger, tmp_path):
    texts = [*TEXTS[:75], "Mira pulled the plug", *TEXTS[75:]]
    rows = tag_column(frame_of(spark, texts), WatchedTagger(tagger, tmp_path, fatal=texts[75])).collect()
    assert (tmp_path / "exited").exists()
    assert_as_the_library(rows, texts, tagger)


def test_mistakes_are_refused_before_any_job(spark, tiny_model):
    frame = frame_of(spark, ["Mira ran"])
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
