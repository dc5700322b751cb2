"""A model saved in each format version must go on giving what it gave. Never remake these files."""

import json
from pathlib import Path

import pytest

import segcrf
from segcrf.bundle.archive import FORMAT_VERSION

FOLDER = Path(__file__).parent / "formats"


@pytest.mark.parametrize("version", range(1, FORMAT_VERSION + 1))
def test_a_saved_model_gives_its_recorded_spans(version):
    tagger = segcrf.load(FOLDER / f"{version}.segcrf")
    for text, expected in json.loads((FOLDER / f"{version}.json").read_text(encoding="utf-8")).items():
        spans = tagger.tag(text, threshold=0.05)
        assert [list(span[:3]) for span in spans] == [span[:3] for span in expected]
        assert [span.probability for span in spans] == pytest.approx([span[3] for span in expected], abs=1e-4)


@pytest.mark.parametrize("version", range(1, FORMAT_VERSION + 1))
def test_training_can_go_on_from_a_saved_model(version):
    documents = [segcrf.Document(["Mira", "ran"], [(0, 1, "PER")])]
    tagger = segcrf.train(documents, dev="none", init=FOLDER / f"{version}.segcrf", epochs=1)
    assert [span.text for span in tagger.tag("Mira Voss flew to Lisbon.")] == ["Mira Voss", "Lisbon"]
