import numpy as np
import pytest
import torch

import segcrf
from segcrf import Document
from segcrf.engines import open_engine
from segcrf.engines.compiled import CompiledEngine
from segcrf.engines.engine import build_codec
from segcrf.features.batch import Batch
from segcrf.features.knowledge.clusters import Clusters
from segcrf.tagging import runtime_of
from segcrf.training.export import as_read
from segcrf.training.learner import restore
from tests.corpora import described, firms_and_places, people_and_places


@pytest.mark.parametrize(
    ("width", "encoder"),
    [(64, {}), (5, {"radius": 2, "dilations": [3, 1]}), (37, {"radius": 0}), (16, {"document_context": False})],
)
@pytest.mark.parametrize("preset", ["fast", "default"])
def test_it_gives_the_scores_of_pytorch(preset, width, encoder):
    documents = people_and_places(20)
    config = {"embedder": {"width": width}, "encoder": encoder}
    tagger = segcrf.train(documents, dev="none", preset=preset, config=config, epochs=2, threads=1)
    assert_same_scores(runtime_of(tagger).model, documents)


@pytest.mark.parametrize("max_length", [1, 5])
def test_it_does_for_nested_spans(max_length):
    config = {
        "towers": 2,
        "encoder": {"document_context": False},
        "head": {"kind": "two-ends", "max_length": max_length},
    }
    tagger = segcrf.train(documents := firms_and_places(20), dev="none", config=config, epochs=2, threads=1)
    assert_same_scores(runtime_of(tagger).model, documents)


@pytest.mark.parametrize("gazetteer", [False, True])
def test_it_does_with_outside_knowledge_too(tmp_path, gazetteer):
    documents = people_and_places(20)
    words = sorted({token.lower() for document in documents for token in document.tokens})[::2]
    vectors, clusters, names = (tmp_path / name for name in ("vectors.txt", "paths", "names.txt"))
    vectors.write_text("".join(f"{word} {number % 3} {len(word)} -1.5\n" for number, word in enumerate(words)))
    clusters.write_text("".join(f"{number % 7:03b}\t{word.title()}\t5\n" for number, word in enumerate(words)))
    names.write_text("\n".join(span.text for span in documents[0].spans))
    knowledge = {"vectors": vectors, "clusters": clusters, "gazetteers": {"names": names} if gazetteer else None}
    assert_same_scores(
        runtime_of(segcrf.train(documents, dev="none", epochs=2, threads=1, **knowledge)).model, documents
    )


@pytest.mark.parametrize("gazetteer", [False, True])
@pytest.mark.parametrize("preset", ["fast", "default"])
def test_it_does_with_token_features_too(tmp_path, preset, gazetteer):
    documents = list(map(described, people_and_places(20)))
    (tmp_path / "names").write_text("\n".join(span.text for span in documents[0].spans))
    gazetteers = {"names": tmp_path / "names"} if gazetteer else None
    tagger = segcrf.train(documents, dev="none", preset=preset, epochs=2, threads=1, gazetteers=gazetteers)
    assert_same_scores(runtime_of(tagger).model, documents)


@pytest.mark.parametrize("clusters", [[0, 1], [0, 1, 3], [0, -1, 1]])
def test_a_lexicon_that_would_be_read_out_of_bounds_is_refused(clusters):
    arrays = Clusters.build({"mira": "0", "tarn": "1"}, [1]).arrays
    with pytest.raises(ValueError, match=r"differ in length|has no features"):
        Clusters(arrays | {"clusters": np.array(clusters)})


def assert_same_scores(model, documents):
    (member,) = model.members
    engine = open_engine(member, build_codec(model.labels, member.signature.lattice))
    assert isinstance(engine, CompiledEngine)
    learner = restore(model, torch.device("cpu"))
    # The last is read in overlapping windows, over more passes than share their words.
    edges = [Document(["Mira"]), Document([]), Document(documents[0].tokens * 2000)]
    edges = edges if member.feature_names is None else list(map(described, edges))
    batch = Batch.of([*edges[:2], *documents, edges[2]])
    for ours, expected in zip(as_read(engine.score(batch), batch), as_read(learner.score(batch), batch), strict=True):
        np.testing.assert_allclose(ours, expected, atol=1e-4)
