"""Nested data gives a nested model, with no flag, and all that takes a model works with that."""

import json
import logging

import pytest

import segcrf
from segcrf import Document, SegcrfError
from segcrf.document.nesting import is_flat, outer_first, outermost
from segcrf.tagging import runtime_of
from tests import pretrained
from tests.corpora import firms_and_places, marked, people_and_places, ranges

CORPUS, TEXT = firms_and_places(), "Mira Voss flew to Bank of Lisbon ."
SPANS = [("Mira Voss", "PER"), ("Bank of Lisbon", "ORG"), ("Lisbon", "LOC")]


def train(documents=None, **options):
    return segcrf.train(documents, **{"dev": "none", "preset": "fast", "epochs": 20, "threads": 1} | options)


def named(spans):
    return [(span.text, span.label) for span in spans]


def is_nested(tagger):
    return runtime_of(tagger).lattice.nested


@pytest.fixture
def corpus_file(tmp_path):
    records = (
        {"text": each.text, "spans": [dict(zip(("start", "end", "label"), mark, strict=True)) for mark in each.marks]}
        for each in CORPUS
    )
    (path := tmp_path / "corpus.jsonl").write_text("\n".join(map(json.dumps, records)))
    return path


def test_it_learns_both_layers_and_gives_the_outer_first(nested_model):
    tagger = segcrf.load(nested_model)
    assert [ranges(spans) for spans in tagger.tag_many(CORPUS)] == [list(each.ranges) for each in CORPUS]
    for threshold in None, 0.5, {"LOC": 0.5}:
        assert named(tagger.tag(TEXT, threshold=threshold)) == SPANS
    assert named(tagger.alternatives(TEXT, 3)[0][1]) == SPANS
    doubtful = tagger.tag("Bank of Quarn Ell met of Bank Tarn", threshold=0.01)
    assert doubtful == sorted(doubtful, key=outer_first)


def test_flat_data_gives_a_flat_model_as_does_keeping_the_longest(corpus_file):
    assert not is_nested(train(people_and_places(20), epochs=1))
    assert named(train(corpus_file, overlaps="longest").tag(TEXT)) == SPANS[:2]


def test_two_labels_on_one_range_and_a_span_in_a_long_one_are_learnt():
    words = ["the", "old", "and", "very", "famous", "Bank", "of", "Lisbon"]
    documents = [
        Document(words, [(0, 8, "ORG"), (7, 8, "LOC")]),
        Document(["to", "Tarn"], [(1, 2, "ORG"), (1, 2, "LOC")]),
    ]
    tagger = train(documents * 20, config={"head": {"kind": "two-ends", "max_length": 3}})
    assert [ranges(spans) for spans in tagger.tag_many(documents)] == [list(each.ranges) for each in documents]


@pytest.mark.parametrize(("inner", "length"), [((0, 2), 8), ((7, 9), 12), ((0, 13), 16), ((0, 17), 16)])
def test_the_lattice_is_as_short_as_the_data_allows(caplog, inner, length):
    caplog.set_level(logging.INFO)
    tagger = train([Document(["word"] * 20, [(0, 20, "A"), (*inner, "B")])], epochs=1)
    assert runtime_of(tagger).lattice.segment_length == length
    assert ("1 of 2 training spans" in caplog.text) == (inner == (0, 17))


@pytest.mark.parametrize("preset", ["default", "neurocrf-full-rank", "transformer"])
def test_any_preset_nests(tmp_path, preset):
    options = (
        {"encoder": pretrained.build(tmp_path, "bert"), "config": pretrained.QUICK} if preset == "transformer" else {}
    )
    assert named(train(CORPUS, preset=preset, **options).tag(TEXT)) == SPANS


def test_a_flat_model_goes_on_to_nest_and_a_nested_one_learns_a_label_and_forgets_none(tiny_model, nested_model):
    assert named(train(CORPUS, init=tiny_model, preset=None).tag(TEXT)) == SPANS
    ships = [marked("They boarded [SHIP Quarn II] today"), marked("[SHIP Ell IV] sank")]
    wider = train(ships * 8, init=nested_model, preset=None)
    assert [ranges(spans) for spans in wider.tag_many(ships)] == [list(each.ranges) for each in ships]
    assert named(wider.tag(TEXT)) == SPANS


def test_going_on_may_lengthen_the_lattice(nested_model):
    longer = train(CORPUS[:8], init=nested_model, preset=None, epochs=1, config={"head": {"max_length": 12}})
    assert runtime_of(longer).lattice.segment_length == 12
    assert named(longer.tag(TEXT)) == SPANS


def test_the_shipped_tagger_learns_to_nest_from_little():
    assert named(train(CORPUS[:40], init="english", epochs=None).tag(TEXT)) == SPANS


def test_a_rule_of_another_label_leaves_the_spans_around_it_and_in_it(nested_model, tmp_path):
    (rules := tmp_path / "rules.toml").write_text("[PHRASE]\nterms = ['of', 'Mira Voss flew']")
    spans = named(segcrf.load(nested_model, rules=rules).tag(TEXT))
    assert spans == [("Mira Voss flew", "PHRASE"), *SPANS[:2], ("of", "PHRASE"), SPANS[2]]


def test_a_match_across_two_pieces_of_a_long_span_leaves_that_span_whole(tmp_path):
    documents = [
        marked("She joined [ORG Bank of New Lisbon] today"),
        Document(["Tarn"], [(0, 1, "ORG"), (0, 1, "LOC")]),
    ]
    (rules := tmp_path / "rules.toml").write_text("[LOC]\nterms = ['New Lisbon']")
    tagger = train(documents * 20, config={"head": {"kind": "two-ends", "max_length": 3}}, rules=rules)
    assert named(tagger.tag(documents[0].text)) == [("Bank of New Lisbon", "ORG"), ("New Lisbon", "LOC")]
    assert tagger.redact(documents[0].text, labels="ORG") == "She joined [ORG] today"


def test_a_document_too_long_for_its_lattice_is_refused(nested_model, monkeypatch):
    monkeypatch.setattr("segcrf.tagging.runtime._NESTED_SCORES", 1000)
    with pytest.raises(SegcrfError, match="has 8 tokens, and this nested model takes up to 7"):
        segcrf.load(nested_model).tag(TEXT)


def test_a_head_that_cannot_nest_is_not_thrown_away():
    initial = train(people_and_places(20), config={"head": {"kind": "full-rank"}}, epochs=1)
    with pytest.raises(SegcrfError, match=r"full-rank head cannot learn nested spans.* --overlaps longest"):
        train(CORPUS, init=initial, preset=None)
    with pytest.raises(SegcrfError, match="pyramid head cannot learn nested spans"):
        train(CORPUS, config={"head": {"kind": "pyramid"}})


def test_a_student_nests_as_its_own_labels_do_or_else_as_its_teacher_does(nested_model):
    texts = [each.text for each in CORPUS]
    options = {"teacher": nested_model, "unlabelled": list(map(Document.from_text, texts))}
    assert named(train(**options).tag(TEXT)) == SPANS
    flat = [each.with_spans(outermost(each.marks)) for each in CORPUS[:30]]
    assert named(train(flat, **options).tag(TEXT)) == SPANS[:2]


def test_a_rule_may_lie_in_a_span_and_hold_one(nested_model, tmp_path):
    for label, term in ("LOC", "Quarn"), ("ORG", "Lisbon Mills"):
        (rules := tmp_path / "rules.toml").write_text(f"[{label}]\nterms = ['{term}']")
        spans = segcrf.load(nested_model, rules=rules).tag(
            "Mira Voss flew to Bank of Quarn . Ines lives in Lisbon Mills .", 0.01
        )
        assert next(span for span in spans if (span.text, span.label) == (term, label)).probability == pytest.approx(1)
        assert {"LOC": ("Bank of Quarn", "ORG"), "ORG": ("Lisbon", "LOC")}[label] in named(spans)


def test_an_inner_span_is_redacted_alone_and_calibration_keeps_the_layers(nested_model):
    tagger = segcrf.calibrate(segcrf.load(nested_model), firms_and_places(seed=1), recall=0.9, labels=["LOC"])
    assert named(tagger.tag(TEXT)) == SPANS
    assert tagger.redact(TEXT) == "Mira Voss flew to Bank of [LOC] ."


def test_an_ensemble_nests(cli, nested_model, tmp_path):
    train(CORPUS, seed=1, output=tmp_path / "other")
    assert cli("ensemble", nested_model, tmp_path / "other", "-o", tmp_path / "both").status == 0
    assert named(segcrf.load(tmp_path / "both").tag(TEXT)) == SPANS


def test_the_commands_take_it(cli, nested_model, corpus_file, tmp_path):
    (record,) = map(json.loads, cli("tag", nested_model, "--n-best", 2, stdin=TEXT).out.splitlines())
    assert [(span["text"], span["label"]) for span in record["spans"]] == SPANS
    scores = json.loads(cli("eval", nested_model, corpus_file, "--json", "--report", tmp_path / "report.html").out)
    assert scores["outer"]["f1"] == scores["inner"]["f1"] == 100
    assert cli("tag", nested_model, "--to", "html", stdin=TEXT).out.count("<mark") == len(SPANS)
    assert "nest" in cli("tag", nested_model, "--to", "conll", stdin=TEXT).err
    (pool := tmp_path / "pool.txt").write_text(TEXT)
    (task,) = map(json.loads, cli("suggest", nested_model, pool, "--to", "jsonl").out.splitlines())
    assert [(span["text"], span["label"]) for span in task["spans"]] == SPANS


def test_audit_finds_a_missing_inner_span():
    number = next(number for number, each in enumerate(CORPUS) if not is_flat(each.marks))
    spoilt = CORPUS[number].with_spans(outermost(CORPUS[number].marks))
    audit = segcrf.audit([*CORPUS[:number], spoilt, *CORPUS[number + 1 :]], preset="fast", epochs=20, threads=1)
    first = audit.faults[0]
    assert (first["document"], first["gold"], first["predicted"][0]["label"]) == (number + 1, [], "LOC")
