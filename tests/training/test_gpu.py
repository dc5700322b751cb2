"""Each kind of training with `device="cuda"`. What it saves must tag on a CPU."""

import pytest
import torch
import transformers

import segcrf
from tests.corpora import firms_and_places, people_and_places, write_columns
from tests.pretrained import QUICK, build
from tests.training.runs import raising_after_epoch

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")

CORPUS, UNSEEN = people_and_places(60), people_and_places(40, seed=1)
ON_GPU = {"device": "cuda", "threads": 1}


def train(documents=CORPUS, **options):
    return segcrf.train(documents, **{"dev": UNSEEN, "epochs": 8} | ON_GPU | options)


def f1(tagger, documents=CORPUS):
    return segcrf.evaluate(documents, tagger.tag_many(documents)).f1


@pytest.fixture(scope="module")
def encoder(tmp_path_factory):
    return build(tmp_path_factory.mktemp("encoder"), "bert")


@pytest.mark.parametrize("base", ["none", "english"])
@pytest.mark.parametrize("preset", ["fast", "default", "grsemi-crf", "neurocrf-low-rank", "neurocrf-full-rank"])
def test_a_preset(preset, base):
    assert f1(train(preset=preset, base=base, epochs=20)) > 95


def test_a_recurrent_encoder():
    assert f1(train(preset="fast", base="none", config={"encoder": {"kind": "bilstm"}}, epochs=20)) > 95


def test_a_transformer(encoder):
    assert f1(train(preset="transformer", encoder=encoder, config=QUICK, epochs=20)) > 90


def test_nested_spans():
    nested = firms_and_places()
    assert f1(train(nested, dev="none", preset="fast", epochs=20), nested) > 95


def test_going_on_from_a_model(tiny_model):
    assert f1(train(init=tiny_model)) > 95


@pytest.mark.parametrize("resumed_on", ["cuda", "cpu"])
def test_a_run_resumes(tmp_path, caplog, resumed_on):
    options = {"preset": "fast", "output": tmp_path / "model"}
    with raising_after_epoch(caplog, 2, SystemExit), pytest.raises(SystemExit):
        train(**options)
    assert f1(train(**options, resume=True, device=resumed_on)) > 95


def test_a_model_as_the_teacher(tiny_model):
    assert f1(train(None, dev="none", preset="fast", teacher=tiny_model, unlabelled=CORPUS)) > 95


def test_a_classifier_as_the_teacher(encoder, tmp_path):
    classifier = transformers.AutoModelForTokenClassification.from_pretrained(encoder, id2label={0: "O", 1: "S-WORD"})
    classifier.classifier.bias.data[1] = 100
    classifier.save_pretrained(tmp_path)
    transformers.AutoTokenizer.from_pretrained(encoder).save_pretrained(tmp_path)
    student = train(None, dev="none", preset="fast", teacher=tmp_path, unlabelled=CORPUS)
    assert [span.text for span in student.tag("Mira flew")] == ["Mira", "flew"]


def test_pretraining(encoder, tmp_path, monkeypatch):
    monkeypatch.setattr("segcrf.training.pretraining.run.BATCH_TOKENS", 100)
    monkeypatch.setattr("segcrf.training.pretraining.tutor._BATCH_TOKENS", 100)
    monkeypatch.setattr("segcrf.training.pretraining.tutor._FEWEST_STEPS", 1)
    text, base = tmp_path / "text.txt", tmp_path / "base"
    text.write_text("\n".join(each.text for each in people_and_places(400, seed=1)))
    labelled = write_columns(tmp_path / "names.conll", people_and_places(400))
    segcrf.pretrain(text, base, labelled=labelled, encoder=encoder, preset="fast", epochs=6, **ON_GPU)
    assert f1(segcrf.load(base)) > 90
