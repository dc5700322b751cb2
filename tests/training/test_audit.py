import json
import random
import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

import segcrf
from segcrf import Document, SegcrfError
from segcrf.training.auditing.folds import plan_rounds
from tests.corpora import marked, people_and_places, write_columns

FAULTS = {
    "wrong label": "Nobody told [LOC Mira Voss] about the rain in [LOC Kyoto] today",
    "spurious": "The bus from Lisbon to [LOC Lagos] was early .",
    "wrong boundary": "In [LOC Tarn] , [PER Ada Okafor met] [PER Tomas] again",
}
CORPUS = [*people_and_places(200), *map(marked, FAULTS.values())]
QUICK = {"preset": "fast", "epochs": 6, "folds": 3}
FLAGS = [f"--{name}={value}" for name, value in QUICK.items()]


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    return write_columns(tmp_path_factory.mktemp("audit") / "corpus.conll", CORPUS)


@pytest.fixture(scope="module")
def audit(corpus):
    return segcrf.audit(corpus, threads=1, **QUICK)


def test_the_wrong_labels_come_first_with_their_lines(audit, corpus):
    lines = corpus.read_text(encoding="utf-8").splitlines()
    assert {(fault["kind"], lines[fault["line"] - 1]) for fault in audit.faults[:3]} == {
        ("wrong label", "Mira B-LOC"),
        ("spurious", "Lisbon O"),
        ("wrong boundary", "Ada B-PER"),
    }
    assert [fault["suspicion"] for fault in audit.faults] == sorted(
        (f["suspicion"] for f in audit.faults), reverse=True
    )


def test_every_span_is_scored_once_and_the_curve_ends_at_that_score(audit):
    assert audit.gold == sum(len(document.spans) for document in CORPUS)
    assert 85 < audit.interval[0] < audit.f1 < audit.interval[1] <= 100
    assert [point["documents"] for point in audit.curve] == pytest.approx([34, 68, 135], abs=15)
    assert audit.curve[0]["f1"] < audit.curve[-1]["f1"] == audit.f1


def test_a_model_is_never_scored_on_what_it_learnt():
    """These labels can only be learnt by heart, and each text has a copy."""
    draw = random.Random(0)
    documents = [Document(["".join(draw.sample("abcdefgh", 6)), "ran"], [(0, 1, draw.choice("AB"))]) for _ in range(60)]
    documents *= 2
    options = {"preset": "fast", "base": "none", "threads": 1}
    learnt = segcrf.train(documents, "none", **options)
    assert segcrf.evaluate(documents, learnt.tag_many(documents)).f1 > 95
    assert segcrf.audit(documents, folds=2, **options).f1 < 75


def test_the_command_gives_the_same_on_two_cores_and_writes_its_files(cli, audit, corpus, tmp_path):
    files = {name: tmp_path / name for name in ("errors", "report", "export")}
    flags = [*FLAGS, *(f"--{name}={path}" for name, path in files.items()), "--to=label-studio", "-n3", "--threads=2"]
    status, out, messages = cli("audit", corpus, "--json", *flags)
    assert status == 0
    assert "Epoch" not in messages
    figures = json.loads(out)
    assert (figures["f1"], tuple(figures["interval"]), figures["curve"]) == (audit.f1, audit.interval, audit.curve)
    assert figures["seen"]["gold"] + figures["unseen"]["gold"] == audit.gold
    assert list(map(json.loads, files["errors"].read_text(encoding="utf-8").splitlines())) == audit.faults
    assert "Learning curve" in files["report"].read_text(encoding="utf-8")
    assert {(each.text, each.marks) for each in segcrf.read(files["export"])} == {
        (each.text, each.marks) for each in CORPUS[-3:]
    }
    assert "the model has" in json.loads(files["export"].read_text(encoding="utf-8"))[0]["data"]["doubt"]


def test_the_table_answers_all_three_questions(cli, audit, corpus):
    out = cli("audit", corpus, *FLAGS, "--threads=1").out
    assert f"Expect an F1 of {audit.f1:.1f}" in out
    assert "Each doubling of the data has added" in out
    assert 'the labels have LOC "Mira Voss"; the model has PER "Mira Voss"' in out


def test_a_script_needs_no_guard_where_workers_are_not_forked(tmp_path):
    (script := tmp_path / "script.py").write_text(
        "from segcrf.tagging.workers import map_in_workers\nprint(*map_in_workers(abs, [-1, -2], 2, may_fork=False))"
    )
    assert subprocess.run([sys.executable, script], capture_output=True, text=True, check=True).stdout == "1 2\n"


@given(st.lists(st.tuples(st.integers(0, 30), st.booleans()), min_size=12, max_size=60), st.integers(2, 6))
def test_each_round_scores_every_document_once_and_keeps_copies_together(drawn, folds):
    texts = [(f"Word{number}" if is_upper else f"word{number}") for number, is_upper in drawn] + list("abcdef")
    documents = [Document([text], [] if text[-1] in "012" else [(0, 1, "A")]) for text in texts]
    for own in plan_rounds(documents, folds, seed=0):
        assert sorted(index for fold in own for index in fold.scored) == list(range(len(texts)))
        for learnt, scored in own:
            assert {texts[index].lower() for index in learnt}.isdisjoint(texts[index].lower() for index in scored)
            assert any(documents[index].spans for index in learnt)


def test_mistakes_are_refused_before_any_training(corpus):
    with pytest.raises(SegcrfError, match=r"3 different document.*--folds 3"):
        segcrf.audit(CORPUS[:3] * 9)
    with pytest.raises(SegcrfError, match="from 2 to 20"):
        segcrf.audit(CORPUS, folds=1)
    with pytest.raises(SegcrfError, match="overwrite its input"):
        segcrf.audit(corpus, export=corpus)
    with pytest.raises(TypeError, match="Did you mean 'folds'"):
        segcrf.audit(CORPUS, fold=3)
    with pytest.raises(SegcrfError, match="fast"):
        segcrf.audit(CORPUS, preset="fats", threads=2)
