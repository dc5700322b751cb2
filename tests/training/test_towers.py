from dataclasses import replace

import numpy as np
import pytest

import segcrf
from segcrf import Document, SegcrfError, Tagger
from segcrf.features.batch import Batch
from segcrf.features.featurizer import Featurizer
from segcrf.tagging import runtime_of
from segcrf.tagging.ensemble import combine
from tests.corpora import assert_same_spans, people_and_places
from tests.settings import resolve_config

CORPUS = people_and_places(40)


def one_tower(tagger, number):
    (member,) = runtime_of(tagger).model.members
    prefix = f"towers.{number}."
    weights = {name.replace(prefix, "towers.0."): each for name, each in member.weights.items() if prefix in name}
    weights["temperature"] = member.weights["temperature"]
    member = replace(member, engine=replace(member.engine, towers=1), weights=weights)
    return Tagger(replace(runtime_of(tagger).model, members=(member,)))


def test_each_tower_learns_alone_and_together_they_are_an_ensemble():
    tagger = segcrf.train(CORPUS, dev="none", base="none", epochs=15, threads=1, config={"training": {"adapt": False}})
    towers = [one_tower(tagger, number) for number in range(3)]
    assert all(segcrf.evaluate(CORPUS, tower.tag_many(CORPUS)).f1 > 90 for tower in towers)
    text = "Quill Adeyemi flew to Brindle Bay ."
    assert len({tower.alternatives(text, 1)[0][0] for tower in towers}) == 3
    assert_same_spans(tagger.tag(text, threshold=0.01), combine(towers).tag(text, threshold=0.01))


def test_a_transformer_has_one_tower():
    with pytest.raises(SegcrfError, match="too large for several towers"):
        resolve_config("transformer", {"towers": 2})


def test_a_pair_has_a_row_if_it_occurred_twice_within_sentences():
    documents = [Document(["a", "b", "c"]), Document(["d", "A", "B", "c"], sentence_starts=[3])]
    featurizer = Featurizer(resolve_config("default", None).signature).fitted([Batch.of(documents)])
    (inputs,) = featurizer.passes(Batch.of([Document(["b", "a", "b", "c"])]))
    assert np.flatnonzero(inputs["pair_rows"]).tolist() == [2]
