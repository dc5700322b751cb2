"""A model saved in each format version must go on giving what it gave. Never remake a released version's files."""

import json
import zipfile
from pathlib import Path

import pytest

import segcrf
from segcrf.model.archive import FORMAT_VERSION
from segcrf.tagging import runtime_of

FOLDER = Path(__file__).parent / "formats"
# Between them: both engines, every encoder but the window, every head, and every kind of feature and outside knowledge.
MODELS = ("compiled", "graph", "features", "recurrent", "transformer")


def described(document):
    """Add the features that the model `features` was trained with."""
    features = [
        {"first": token[0], "title": token.istitle(), "length": len(token)} | ({"end": "."} if token == "." else {})
        for token in document.tokens
    ]
    return segcrf.Document(document.tokens, document.ranges, features=features)


def input_for(tagger, text):
    return described(segcrf.Document(text.split())) if runtime_of(tagger).feature_names else text


@pytest.fixture(params=[f"{version}-{name}" for version in range(1, FORMAT_VERSION + 1) for name in MODELS])
def saved(request):
    return FOLDER / f"{request.param}.segcrf"


def test_a_saved_model_gives_its_recorded_spans(saved):
    tagger = segcrf.load(saved)
    for text, expected in json.loads(saved.with_suffix(".json").read_text(encoding="utf-8")).items():
        spans = tagger.tag(input_for(tagger, text), threshold=0.05)
        assert [list(span[:3]) for span in spans] == [span[:3] for span in expected]
        assert [span.probability for span in spans] == pytest.approx([span[3] for span in expected], abs=1e-4)


def test_training_can_go_on_from_a_saved_model(saved):
    initial, document = segcrf.load(saved), segcrf.Document(["Mira", "ran"], [(0, 1, "PER")])
    documents = [described(document) if runtime_of(initial).feature_names else document]
    tagger = segcrf.train(documents, dev="none", init=initial, epochs=1)
    spans = tagger.tag(input_for(tagger, "Mira Voss flew to Lisbon ."))
    assert [span.text for span in spans] == ["Mira Voss", "Lisbon"]


def test_the_newest_format_names_every_setting():
    """An old file would take a new setting from `default`, so one needs a new format whose reader gives it a value."""
    saved = FOLDER / f"{FORMAT_VERSION}-compiled.segcrf"
    with zipfile.ZipFile(saved) as archive:
        (member,) = json.loads(archive.read("segcrf.json"))["members"]
    assert member["config"] == runtime_of(segcrf.load(saved)).config.model_dump(mode="json")
