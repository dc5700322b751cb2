import json
import math
import shutil
import zipfile
from dataclasses import replace

import pytest

import segcrf
from segcrf.tagging import runtime_of
from tests.corpora import assert_same_spans, marked, people_and_places, write_columns

TEXT = "Osk met Ekdal"


def train(path, documents=None, **options):
    segcrf.train(documents or people_and_places(30), dev="none", preset="fast", epochs=2, output=path, **options)
    return path


def log_probabilities(path):
    readings = segcrf.load(path).alternatives(TEXT, k=100)
    return {tuple(span[:3] for span in spans): math.log(chance) for chance, spans in readings}


def test_an_ensemble_decodes_over_the_mean_scores(cli, tiny_model, tmp_path):
    other = train(tmp_path / "other", seed=1, config={"encoder": {"kind": "window", "width": 16}})
    assert cli("ensemble", tiny_model, other, "-o", tmp_path / "both").status == 0
    first, second, both = map(log_probabilities, [tiny_model, other, tmp_path / "both"])
    weights = {reading: math.exp((first[reading] + second[reading]) / 2) for reading in first}
    expected = {reading: math.log(weight / sum(weights.values())) for reading, weight in weights.items()}
    assert both == pytest.approx(expected, abs=1e-3)
    assert json.loads(cli("inspect", tmp_path / "both", "--json").out)["members"] == 2


def test_what_members_share_is_stored_once(tiny_model, tmp_path):
    model = runtime_of(segcrf.load(tiny_model)).model
    segcrf.Tagger(replace(model, members=model.members * 3)).save(tmp_path / "three")
    assert zipfile.ZipFile(tmp_path / "three").namelist() == zipfile.ZipFile(tiny_model).namelist()
    assert_same_spans(segcrf.load(tmp_path / "three").tag(TEXT), segcrf.load(tiny_model).tag(TEXT))


def test_no_network_is_taken_twice(cli, tiny_model, tmp_path):
    other, both = train(tmp_path / "other", seed=1), tmp_path / "both"
    assert cli("ensemble", tiny_model, other, "-o", both).status == 0
    for members in [tiny_model] * 2, [tiny_model, other, shutil.copy(tiny_model, tmp_path / "copy")], [both, other]:
        outcome = cli("ensemble", *members, "-o", tmp_path / "twice")
        assert (outcome.status, (tmp_path / "twice").exists()) == (2, False)
        assert f"{members[0]} and {members[-1]} hold the same network" in outcome.err


def test_an_ensemble_reads_the_columns_that_any_member_needs(cli, tmp_path):
    write_columns(corpus := tmp_path / "corpus.conll", people_and_places(30), pos=True)
    members = [train(tmp_path / name, corpus, columns=f"token,{name},tag") for name in ("_", "pos")]
    cli("ensemble", *members, "-o", tmp_path / "both")
    assert cli("eval", tmp_path / "both", corpus).status == 0


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"documents": [marked("[ORG Tarn Bank] fell")]}, "the same labels, in the same order"),
        ({"config": {"head": {"kind": "full-rank"}}}, "the same head"),
        ({"tokenizer": "chars"}, "the same tokeniser"),
    ],
)
def test_members_that_do_not_fit_are_refused(cli, tiny_model, tmp_path, options, message):
    outcome = cli("ensemble", tiny_model, train(tmp_path / "odd", **options), "-o", tmp_path / "both")
    assert outcome.status == 2
    assert message in outcome.err
    assert not (tmp_path / "both").exists()
