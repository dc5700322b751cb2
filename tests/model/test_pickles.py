"""What a release pickled must load in every later one."""

import io
import lzma
import pickle
import pickletools
import subprocess
import sys
from pathlib import Path

import pytest
import torch

import segcrf
from tests.corpora import assert_same_spans

TEXT = "Mira Voss flew to Lisbon."


@pytest.fixture(params=["0.1.0"])
def pickles(request):
    return pickle.loads(
        lzma.decompress((Path(__file__).parent / "pickles" / f"{request.param}.pickle.xz").read_bytes())
    )


def test_a_tagger_gives_the_spans_that_it_gave(pickles):
    spans = pickle.loads(pickles["spans"])
    assert [(type(span), span.text) for span in spans] == [(segcrf.Span, "Mira Voss"), (segcrf.Span, "Lisbon")]
    assert_same_spans(pickle.loads(pickles["tagger"]).tag(TEXT), spans)


def test_a_document_and_its_scores_are_whole(pickles):
    expected = segcrf.Document(["Mira", "ran"], [(0, 1, "PER")], features=[{"pos": "NNP"}, {"pos": "VBD"}])
    assert pickle.loads(pickles["document"]) == expected
    scores = pickle.loads(pickles["scores"])
    assert (scores.f1, scores.labels["PER"].correct) == (100, 1)


def test_a_spacy_pipeline_tags(pickles):
    assert [span.text for span in pickle.loads(pickles["pipeline"])(TEXT).ents] == ["Mira Voss", "Lisbon"]


@pytest.mark.parametrize("head", ["low-rank", "full-rank", "pyramid"])
def test_a_whole_layer_gives_the_loss_that_it_gave(pickles, head):
    saved, words, loss = pickle.loads(pickles[head])
    layer, words = torch.load(io.BytesIO(saved), weights_only=False), torch.tensor(words)
    assert layer.loss(words, None, [[(0, 2, "A")], []]).item() == pytest.approx(loss, abs=1e-5)
    assert len(layer.decode(words)) == len(layer(words).log_partition()) == 2


def test_a_pickle_needs_no_import_first_and_loads_only_what_it_names(pickles):
    program = "import pickle, sys; print(pickle.load(sys.stdin.buffer)[1].text, 'torch' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", program], input=pickles["spans"]) == b"Lisbon False\n"


def test_a_new_pickle_names_only_public_places(pickles):
    things = [pickle.loads(pickles["tagger"]), pickle.loads(pickles["spans"]), segcrf.Document(["Mira"])]
    words = {str(argument) for _, argument, _ in pickletools.genops(pickle.dumps(things))}
    assert {word for word in words if word.startswith("segcrf")} == {"segcrf"}
