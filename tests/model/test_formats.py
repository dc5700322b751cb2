"""A model saved in each format version must go on giving what it gave. Never remake a released version's files."""

import json
import tomllib
import zipfile
from pathlib import Path

import pytest

import segcrf
from segcrf.model.archive import FORMAT_VERSION
from segcrf.tagging import runtime_of
from segcrf.training.config import config_of
from tests.corpora import described

FOLDER = Path(__file__).parent / "formats"
# Between them: both engines, every encoder, every head, and every kind of feature and outside knowledge.
FORMAT_1 = [f"1-{name}" for name in ("compiled", "graph", "features", "recurrent", "transformer", "window")]
NEWEST = [f"{FORMAT_VERSION}-{name}" for name in ("compiled", "graph", "transformer", "nested")]


def input_for(tagger, text):
    return described(segcrf.Document(text.split())) if runtime_of(tagger).feature_names else text


@pytest.fixture(params=FORMAT_1 + NEWEST)
def saved(request):
    return FOLDER / f"{request.param}.segcrf"


def manifest_of(path):
    with zipfile.ZipFile(path) as archive:
        return json.loads(archive.read("segcrf.json"))


def assert_recorded_spans(tagger, saved):
    for text, expected in json.loads(saved.with_suffix(".json").read_text(encoding="utf-8")).items():
        spans = tagger.tag(input_for(tagger, text), threshold=0.05)
        assert [list(span[:3]) for span in spans] == [span[:3] for span in expected]
        assert [span.probability for span in spans] == pytest.approx([span[3] for span in expected], abs=1e-4)


def test_a_saved_model_gives_its_recorded_spans_even_when_saved_again(saved, tmp_path):
    assert_recorded_spans(tagger := segcrf.load(saved), saved)
    tagger.save(tmp_path / "again")
    assert manifest_of(tmp_path / "again")["format_version"] == FORMAT_VERSION
    assert_recorded_spans(segcrf.load(tmp_path / "again"), saved)


def test_saved_rules_give_their_recorded_spans():
    assert_recorded_spans(segcrf.load(saved := FOLDER / "2-rules.segcrf"), saved)


def test_a_saved_signature_is_what_its_parts_declare(saved):
    (member,) = runtime_of(segcrf.load(saved)).model.members
    config = config_of(member)
    assert member.signature == config.signature
    assert config.loops == (None if member.engine.name == "graph" else member.engine)


def test_training_can_go_on_from_a_saved_model(saved):
    initial, document = segcrf.load(saved), segcrf.Document(["Mira", "ran"], [(0, 1, "PER")])
    documents = [described(document) if runtime_of(initial).feature_names else document]
    tagger = segcrf.train(documents, dev="none", init=initial, epochs=1)
    spans = tagger.tag(input_for(tagger, "Mira Voss flew to Lisbon ."))
    assert [span.text for span in spans] == ["Mira Voss", "Lisbon"]


def test_formats_mix_in_an_ensemble(cli, tiny_model, tmp_path):
    assert cli("ensemble", FOLDER / "1-compiled.segcrf", tiny_model, "-o", tmp_path / "both").status == 0
    assert [span.text for span in segcrf.load(tmp_path / "both").tag("Mira Voss flew to Lisbon.")] == [
        "Mira Voss",
        "Lisbon",
    ]
    assert not any(name.endswith("onnx") for name in zipfile.ZipFile(tmp_path / "both").namelist())


def test_a_format_1_model_prints_the_settings_that_it_did(cli):
    printed = cli("inspect", FOLDER / "1-recurrent.segcrf", "--config").out
    assert tomllib.loads(printed) == tomllib.loads((FOLDER / "1-recurrent.toml").read_text())
