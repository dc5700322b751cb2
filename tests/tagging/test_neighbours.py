import json

import numpy as np
import pytest

import segcrf
from segcrf import Document
from segcrf.features.batch import Batch
from segcrf.tagging import runtime_of
from tests.corpora import people_and_places, write_columns


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("neighbours")
    corpus = write_columns(folder / "corpus.conll", people_and_places(40), pos=True)
    options = {"columns": "token,pos,tag", "dev": "none", "epochs": 3}
    segcrf.train(corpus, preset="grsemi-crf", output=folder / "model", **options)
    return folder / "model", corpus


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_neighbours_are_the_nearest_of_all_segments(cli, files, metric):
    model, corpus = files
    engine, vectors = runtime_of(segcrf.load(model)).engines[0], {}
    # This preset has no token encoder, so a segment alone has the vector that it has in its sentence.
    for document in segcrf.read(corpus, columns="token,pos,tag"):
        for length in 1, 2, 3:
            for start in range(len(document) - length + 1):
                part = Document(document.tokens[start : start + length], features=document.features[start:][:length])
                vectors[part.text] = engine.nodes(Batch.of([part]))[length - 1, 0]
    query = vectors.pop("Mira Voss")
    distances = {
        text: np.linalg.norm(vector - query)
        if metric == "euclidean"
        else 1 - vector @ query / np.linalg.norm(vector) / np.linalg.norm(query)
        for text, vector in vectors.items()
    }
    expected = sorted(distances, key=distances.get)[:5]

    found = json.loads(cli("neighbours", model, corpus, "Mira Voss", "-k", 5, "--metric", metric, "--json").out)
    assert [each["text"] for each in found] == expected
    assert [each["distance"] for each in found] == pytest.approx([distances[text] for text in expected], abs=1e-4)


@pytest.mark.parametrize(
    ("phrase", "message"),
    [("Nowhere Man", "must occur in the corpus"), ("It was a quiet day", "at most 3"), (" ", "empty")],
)
def test_a_phrase_with_no_vector_is_refused(cli, files, phrase, message):
    outcome = cli("neighbours", *files, phrase)
    assert outcome.status == 2
    assert message in outcome.err


def test_a_model_with_no_pyramid_is_refused(cli, files, tiny_model):
    outcome = cli("neighbours", tiny_model, files[1], "Mira")
    assert outcome.status == 2
    assert "Only a pyramid" in outcome.err
