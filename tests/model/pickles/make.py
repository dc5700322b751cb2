"""Pickle one of everything that a user may have stored: run it once with a release, and never remake the result."""

import io
import lzma
import os
import pickle
import sys
from contextlib import chdir
from pathlib import Path
from tempfile import TemporaryDirectory

import spacy
import torch

import segcrf
from segcrf.crf import SpanCRF
from tests.corpora import people_and_places


def stored_layer(head):
    layer, words = SpanCRF(2, ["A"], head), torch.randn(2, 3, 2)
    torch.save(layer, file := io.BytesIO())
    return file.getvalue(), words.tolist(), layer.loss(words, None, [[(0, 2, "A")], []]).item()


def main(version):
    torch.manual_seed(0)
    config = {"embedder": {"width": 8}, "features": {"prefixes": [], "suffixes": []}}
    tagger = segcrf.train(people_and_places(), dev="none", preset="fast", config=config, epochs=30, threads=1)
    with TemporaryDirectory() as folder, chdir(folder):
        tagger.save("ner.segcrf")
        pipeline = spacy.blank("xx")
        pipeline.add_pipe("segcrf", config={"model": "ner.segcrf"})
        pipeline("The first text loads the model.")
    document = segcrf.Document(["Mira", "ran"], [(0, 1, "PER")], features=[{"pos": "NNP"}, {"pos": "VBD"}])
    things = {
        "tagger": tagger,
        "spans": tagger.tag("Mira Voss flew to Lisbon."),
        "document": document,
        "scores": segcrf.evaluate([document], [document.spans]),
        "pipeline": pipeline,
        **{head: stored_layer(head) for head in ("low-rank", "full-rank", "pyramid")},
    }
    pickles = {name: pickle.dumps(thing) for name, thing in things.items()}
    assert not any(os.fsencode(sys.prefix) in each for each in pickles.values())
    Path(__file__).with_name(f"{version}.pickle.xz").write_bytes(lzma.compress(pickle.dumps(pickles)))


if __name__ == "__main__":
    main(sys.argv[1])
