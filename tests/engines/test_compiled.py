from dataclasses import replace

import numpy as np
import pytest
import torch

import segcrf
from benchmarks.harness.product import in_floats
from segcrf import Document
from segcrf.engines import open_engine
from segcrf.engines.compiled import CompiledEngine
from segcrf.engines.engine import build_codec
from segcrf.features.batch import Batch
from segcrf.features.knowledge.clusters import Clusters
from segcrf.network.config import NetworkConfig
from segcrf.network.heads.low_rank import LowRankConfig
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


@pytest.mark.parametrize(
    ("preset", "config"),
    [
        ("grsemi-crf", {}),
        ("grsemi-crf", {"head": {"gates": "scalar", "max_length": 5, "window": 1}, "features": {"pairs": True}}),
        ("neurocrf-low-rank", {"features": {"pairs": True}, "encoder": {"document_context": True, "width": 21}}),
        ("neurocrf-full-rank", {}),
        ("grsemi-crf", None),
        ("neurocrf-full-rank", None),
        ("fast", {"head": {"kind": "full-rank"}}),
        ("fast", {"towers": 2, "encoder": {"document_context": False}, "head": {"kind": "pyramid", "max_length": 3}}),
    ],
)
def test_it_does_for_every_small_part(tmp_path, preset, config):
    """With no config, the preset starts from the base, and its new head learns for long enough to give real scores."""
    documents = list(map(described, people_and_places(20)))
    (tmp_path / "names").write_text("\n".join(span.text for span in documents[0].spans))
    options = {"preset": preset, "config": config, "gazetteers": {"names": tmp_path / "names"}}
    options |= {"base": "english", "epochs": 8} if config is None else {"base": "none", "epochs": 2}
    assert_same_scores(runtime_of(segcrf.train(documents, dev="none", threads=1, **options)).model, documents)


@pytest.mark.usefixtures("own_kinds")
def test_a_subclass_of_a_compiled_part_runs_as_a_graph():
    class DoubledConfig(LowRankConfig):
        kind: str = "doubled"

    assert NetworkConfig().loops
    assert NetworkConfig(head=DoubledConfig()).loops is None


@pytest.mark.parametrize("ranges", [np.zeros((2, 3)), np.full((2, 64), np.nan), None])
def test_ranges_that_do_not_fit_are_refused(tiny_model, ranges):
    model = runtime_of(segcrf.load(tiny_model)).model
    (member,) = model.members
    altered = {name: ranges for name in member.engine.ranges if ranges is not None}
    with pytest.raises((ValueError, KeyError), match=r"embedder\.vectors"):
        segcrf.Tagger(replace(model, members=(replace(member, engine=replace(member.engine, ranges=altered)),)))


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
    codec, learner = build_codec(model.labels, member.signature.lattice), restore(model, torch.device("cpu"))
    integers = open_engine(member, codec)
    floats = open_engine(replace(member, engine=replace(member.engine, ranges=None)), codec)
    assert isinstance(integers, CompiledEngine)
    # The last is read in overlapping windows, over more passes than share their words.
    edges = [Document(["Mira"]), Document([]), Document(documents[0].tokens * 2000)]
    edges = edges if member.feature_names is None else list(map(described, edges))
    batch = Batch.of([*edges[:2], *documents, edges[2]])
    expected = as_read(learner.score(batch), batch)
    for ours, theirs in zip(as_read(floats.score(batch), batch), expected, strict=True):
        np.testing.assert_allclose(ours, theirs, atol=1e-4)

    rounded, is_allowed = as_read(integers.score(batch), batch).scores, np.isfinite(expected.scores)
    assert 0 < (rounded[is_allowed] - expected.scores[is_allowed]).std() < 0.02 * expected.scores[is_allowed].std()
    alone = Batch.of(documents[:1])
    assert as_read(integers.score(alone), alone).scores.tolist() == rounded[1 : 1 + len(documents[0])].tolist()

    if member.signature.lattice.nodes:
        (inputs,) = learner.featurizer.passes(alone)
        nodes = learner.network({name: torch.from_numpy(each) for name, each in inputs.items()})[1][:, inputs["kept"]]
        np.testing.assert_allclose(floats.nodes(alone), nodes.detach(), atol=1e-4)


def test_a_list_that_training_never_matched_is_still_read(tmp_path):
    (tmp_path / "names").write_text("Zed Quill")
    options = {"dev": "none", "preset": "fast", "base": "none", "epochs": 2, "threads": 1}
    model = runtime_of(segcrf.train(people_and_places(20), gazetteers={"names": tmp_path / "names"}, **options)).model
    (member,) = model.members
    weights = member.weights | {(name := "towers.0.embedder.flags.weight"): np.full_like(member.weights[name], 0.3)}
    model = replace(model, members=(replace(member, weights=weights),))
    matched, other = (Batch.of([Document(["Zed", word])]) for word in ("Quill", "Quilt"))
    integers, floats = (runtime_of(each).score for each in (segcrf.Tagger(model), in_floats(segcrf.Tagger(model))))
    effect = np.abs(floats(matched).scores - floats(other).scores).mean()
    assert np.abs(integers(matched).scores - floats(matched).scores).mean() < effect / 4


def test_ranges_hold_the_rarest_document_and_the_earlier_models():
    def reach(tagger):
        return runtime_of(tagger).model.members[0].engine.ranges["towers.0.encoder.layers.0.convolution"]

    documents = [Document(["a"] * 300, features=[{"size": 1.0}] * 300)] * 100
    documents[1] = Document(["a"], [(0, 1, "BIG")], features=[{"size": 1000.0}])
    first = segcrf.train(documents, dev="none", preset="fast", base="none", epochs=2, threads=1)
    integers, floats = (runtime_of(each).score(Batch.of(documents[1:2])).scores for each in (first, in_floats(first)))
    assert (integers - floats).std() < 0.05 * floats.std()

    second = segcrf.train([Document(["a"], [(0, 1, "BIG")], features=[{"size": 1.0}])], init=first, epochs=1, threads=1)
    assert (reach(second)[0] <= reach(first)[0]).all()
    assert (reach(second)[1] >= reach(first)[1]).all()
