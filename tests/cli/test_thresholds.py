import json

import pytest

import segcrf
from tests.corpora import people_and_places, write_columns

DOCUMENTS = people_and_places(20, seed=3)


@pytest.fixture
def files(unsure_tagger, tmp_path):
    unsure_tagger.save(tmp_path / "unsure.segcrf")
    return tmp_path / "unsure.segcrf", write_columns(tmp_path / "test.conll", DOCUMENTS)


def of_label(label, spans):
    return [span for span in spans if span.label == label]


def test_a_label_with_no_threshold_keeps_its_best_spans(unsure_tagger):
    more = 0
    for document in DOCUMENTS:
        best, mixed = unsure_tagger.tag(document), unsure_tagger.tag(document, {"PER": 0.02})
        assert of_label("PER", mixed) == of_label("PER", unsure_tagger.tag(document, 0.02))
        assert of_label("LOC", mixed) == of_label("LOC", best)
        assert mixed == sorted(mixed, key=lambda span: span[:2])
        assert unsure_tagger.tag(document, {}) == best
        more += len(mixed) - len(best)
    assert more > 0


@pytest.mark.parametrize(
    ("words", "threshold"),
    [(["0.02"], 0.02), (["PER=0.02"], {"PER": 0.02}), (["PER=0.02", "0.9"], {"PER": 0.02, "LOC": 0.9})],
)
def test_eval_scores_what_tag_gives(cli, files, unsure_tagger, words, threshold):
    flags, expected = [f"--threshold={word}" for word in words], list(unsure_tagger.tag_many(DOCUMENTS, threshold))
    tagged = [json.loads(line)["spans"] for line in cli("tag", *files, *flags).out.splitlines()]
    assert [[(span["start"], span["end"], span["label"]) for span in spans] for spans in tagged] == [
        [span[:3] for span in spans] for spans in expected
    ]
    scores = json.loads(cli("eval", *files, *flags, "--json").out)
    assert (
        scores["f1"] == segcrf.evaluate(DOCUMENTS, expected).f1 != json.loads(cli("eval", *files, "--json").out)["f1"]
    )


@pytest.mark.parametrize("command", ["tag", "eval"])
@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["PERS=0.1"], "Did you mean 'PER'"),
        (["PER=0.1", "PER=0.2"], "twice for PER"),
        (["0.1", "0.2"], "twice for all labels"),
        (["PER"], "takes 0.1 or PER=0.1"),
        (["PER=nan"], "from 0.01 to 1"),
    ],
)
def test_a_faulty_threshold_is_refused(cli, files, command, words, message):
    status, _, messages = cli(command, *files, *(f"--threshold={word}" for word in words))
    assert status == 2
    assert message in messages


def test_the_library_refuses_one_too(unsure_tagger):
    for threshold in {"PERS": 0.1}, {"PER": 2}, {"PER": "0.1"}:
        with pytest.raises(segcrf.SegcrfError):
            unsure_tagger.tag_many([], threshold)
