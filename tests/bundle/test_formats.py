"""A model saved in each format version must go on giving what it gave. Never remake a released version's files."""

import json
import zipfile
from pathlib import Path

import pytest

import segcrf
from segcrf.bundle.archive import FORMAT_VERSION

FOLDER = Path(__file__).parent / "formats"
ENGINES = ("graph", "compiled")


@pytest.fixture(params=[f"{version}-{engine}" for version in range(1, FORMAT_VERSION + 1) for engine in ENGINES])
def saved(request):
    return FOLDER / f"{request.param}.segcrf"


def test_a_saved_model_gives_its_recorded_spans(saved):
    tagger = segcrf.load(saved)
    for text, expected in json.loads(saved.with_suffix(".json").read_text(encoding="utf-8")).items():
        spans = tagger.tag(text, threshold=0.05)
        assert [list(span[:3]) for span in spans] == [span[:3] for span in expected]
        assert [span.probability for span in spans] == pytest.approx([span[3] for span in expected], abs=1e-4)


def test_training_can_go_on_from_a_saved_model(saved):
    documents = [segcrf.Document(["Mira", "ran"], [(0, 1, "PER")])]
    tagger = segcrf.train(documents, dev="none", init=saved, epochs=1)
    assert [span.text for span in tagger.tag("Mira Voss flew to Lisbon.")] == ["Mira Voss", "Lisbon"]


def test_the_newest_format_names_every_setting():
    """An old file would take a new setting from `default`, so one needs a new format whose reader gives it a value."""
    saved = FOLDER / f"{FORMAT_VERSION}-compiled.segcrf"
    with zipfile.ZipFile(saved) as archive:
        (member,) = json.loads(archive.read("segcrf.json"))["members"]
    assert member["config"] == segcrf.load(saved).config.model_dump(mode="json")
