import gc
import itertools
import multiprocessing
import operator
import os
import subprocess
import sys
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

import pytest
from hypothesis import given
from hypothesis import strategies as st

import segcrf
from segcrf import Document, SegcrfError
from segcrf.tagging import runtime_of
from tests.corpora import assert_same_spans, people_and_places, ranges

TEXT = "Mira Voss flew to Lisbon."
UNSURE = "Osk met Harbour Ekdal in Marin"


@pytest.fixture(scope="module")
def tagger(tiny_model):
    return segcrf.load(tiny_model)


def test_spans_have_offsets_tokens_and_probabilities(tagger):
    spans = tagger.tag("  Mira  Voss flew to Lisbon.")
    assert [span[:-1] for span in spans] == [(2, 12, "PER", "Mira  Voss", (0, 2)), (21, 27, "LOC", "Lisbon", (4, 5))]
    assert all(0.9 < span.probability <= 1 for span in spans)
    assert tagger.labels == ["LOC", "PER"]


def test_empty_texts_keep_their_places(tagger):
    assert [ranges(spans) for spans in tagger.tag_many(["", " ", "Mira ran", Document([])])] == [
        [],
        [],
        [(0, 1, "PER")],
        [],
    ]
    assert list(tagger.tag_many([])) == tagger.tag("") == []
    assert tagger.alternatives("") == [(1.0, [])]


def test_the_wrong_kind_of_input_is_a_type_error(tagger):
    with pytest.raises(TypeError, match=r"Document\(tokens\)"):
        tagger.tag(["Mira", "ran"])
    with pytest.raises(TypeError, match="use tag"):
        tagger.tag_many("Mira")
    with pytest.raises(TypeError, match="None"):
        list(tagger.tag_many([None]))


@given(st.lists(st.text(st.characters(), max_size=4) | st.sampled_from([" Mira ", " Lisbon ", "\ud800"])).map("".join))
def test_offsets_slice_back_to_the_text(tagger, text):
    assert all(text[span.start : span.end] == span.text for span in tagger.tag(text, threshold=0.01))


def test_a_symbol_that_training_never_saw_is_not_taken_for_a_name(tagger):
    assert [span.text for span in tagger.tag("🙂 Mira Voss 🙂 flew to Lisbon >")] == ["Mira Voss", "Lisbon"]


def test_no_span_crosses_a_sentence_start(tagger):
    assert all(end - start == 1 for start, end, _ in ranges(tagger.tag(Document(["Mira", "Voss"], (), [0, 1]), 0.01)))


def test_a_threshold_gives_every_span_that_reaches_it(unsure_tagger):
    tagger = unsure_tagger
    best, likely = tagger.tag(UNSURE), tagger.tag(UNSURE, threshold=0.01)
    assert set(ranges(best)) < set(ranges(likely))
    assert tagger.tag(UNSURE, threshold=0.3) == [span for span in likely if span.probability >= 0.3]
    for threshold in 0.001, 1.5, float("nan"):
        with pytest.raises(SegcrfError, match="threshold"):
            tagger.tag_many([], threshold=threshold)


def test_the_readings_of_a_text_add_up_to_its_spans_probabilities(unsure_tagger):
    tagger = unsure_tagger
    readings = tagger.alternatives("Osk met Ekdal", k=100)
    chances = [chance for chance, _ in readings]
    assert len(readings) == 41  # Every set of spans on three tokens, with two labels.
    assert chances == sorted(chances, reverse=True)
    assert sum(chances) == pytest.approx(1, abs=1e-4)
    assert_same_spans(readings[0][1], tagger.tag("Osk met Ekdal"))
    for span in tagger.tag("Osk met Ekdal", threshold=0.01):
        total = sum(chance for chance, spans in readings if span[:3] in [each[:3] for each in spans])
        assert span.probability == pytest.approx(total, abs=1e-4)
    with pytest.raises(SegcrfError, match="from 1 to 100"):
        tagger.alternatives(TEXT, k=0)


def test_a_name_after_thousands_of_tokens_is_found(tagger):
    text = "It was a quiet day . " * 900 + TEXT
    assert [(span.start, span.text) for span in tagger.tag(text)] == [(18_900, "Mira Voss"), (18_918, "Lisbon")]


def test_results_do_not_depend_on_the_batch_or_the_threads(tiny_model, tagger):
    texts = [UNSURE, f"{UNSURE} . " * 1500, *people_and_places(40, seed=1), "", UNSURE]
    alone = [tagger.tag(text) for text in texts]
    with ThreadPoolExecutor(8) as pool:
        shared = list(pool.map(tagger.tag, texts))
    threaded = list(segcrf.load(tiny_model, threads=3).tag_many(texts * 10))
    for actual, expected in zip([*tagger.tag_many(texts), *shared, *threaded], alone * 12, strict=True):
        assert_same_spans(actual, expected)


@pytest.mark.parametrize("threads", [1, 2])
@pytest.mark.parametrize("text", [TEXT, ""])
def test_tag_many_streams(tiny_model, threads, text):
    numbers = itertools.count()
    results = segcrf.load(tiny_model, threads=threads).tag_many(text for _ in numbers)
    assert len(next(results)) == (2 if text else 0)
    assert next(numbers) < 20_000


def test_nothing_is_kept_of_the_words_that_it_has_tagged(tagger):
    def blocks_after(numbers):
        assert sum(1 for _ in tagger.tag_many(f"see Z{number:x}" for number in numbers)) == len(numbers)
        gc.collect()
        return sys.getallocatedblocks()

    before = blocks_after(range(5000))
    assert blocks_after(range(5000, 50_000)) - before < 1000


def test_a_pickled_tagger_works_in_a_pool(tagger):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        assert pool.submit(operator.methodcaller("tag", UNSURE), tagger).result() == tagger.tag(UNSURE)


def test_it_knows_the_spans_that_it_was_trained_on(tagger):
    assert [runtime_of(tagger).has_seen(text) for text in ("Mira Voss", "St.Osk", "Mira Ekdal", "flew")] == [
        True,
        True,
        False,
        False,
    ]


def test_tagging_never_imports_torch_and_starts_no_telemetry(tiny_model, tmp_path):
    program = f"import segcrf, sys; print(len(segcrf.load(sys.argv[1]).tag({TEXT!r})), 'torch' in sys.modules)"
    home = {"HOME": str(tmp_path), "PATH": os.environ["PATH"]}
    assert subprocess.check_output([sys.executable, "-c", program, tiny_model], text=True, env=home) == "2 False\n"
    assert not list(tmp_path.rglob("*onnxruntime*"))


def test_a_table_is_not_taken_for_its_column_names_and_a_null_cell_has_a_position(tagger):
    frame = pytest.importorskip("pandas").DataFrame({"text": ["Mira ran", "Osk froze", None]})
    for table in frame, frame.to_dict():
        with pytest.raises(TypeError, match="Give one column"):
            tagger.tag_many(table)
    with pytest.raises(TypeError, match=r"at position 2, .*missing text"):
        list(tagger.tag_many(frame["text"]))
    assert len(list(tagger.tag_many(frame["text"].fillna("")))) == 3
