import math
import random

import pytest

import segcrf
from segcrf import Document
from segcrf.features.batch import Batch
from segcrf.features.featurizer import Featurizer
from tests.settings import resolve_config


def changes(count, seed):
    """Documents of one word, with a span wherever its colour is not that of the token before."""
    draw = random.Random(seed)
    for _ in range(count):
        colours = draw.choices(["red", "blue"], k=8)
        spans = [(place, place + 1, "NEW") for place in range(1, 8) if colours[place - 1] != colours[place]]
        yield Document(["a"] * 8, spans, features=[{"colour": colour, "lit": True} for colour in colours])


@pytest.mark.parametrize("pairs", [True, False])
def test_only_pairs_let_a_linear_network_compare_two_tokens(pairs):
    config = {"features": {"pairs": pairs}, "encoder": {"kind": "none", "document_context": False}}
    tagger = segcrf.train(changes(60, 0), "none", preset="fast", config=config, epochs=8, threads=1)
    test = list(changes(20, 1))
    assert (segcrf.evaluate(test, tagger.tag_many(test)).f1 > 95) == pairs


def test_pairs_ignore_the_order_of_a_dict_and_optional_features_and_stop_at_a_sentence():
    plain = [{"colour": "red", "lit": True}] * 3
    mixed = [{"lit": True, "colour": "red"}, {"extra": "x", "colour": "red", "lit": True}, plain[0]]
    featurizer = Featurizer(resolve_config("default", None).signature, ("colour", "lit"))
    featurizer = featurizer.fitted([Batch.of([Document(["a"] * 3, features=plain)])])

    def known_rows(features):
        (inputs,) = featurizer.passes(Batch.of([Document(["a"] * 3, sentence_starts=[2], features=features)]))
        rows = (inputs["token_rows"] * (inputs["token_weights"] != 0))[inputs["kept"]]
        return [set(each.tolist()) - {0} for each in rows]

    assert known_rows(mixed) == known_rows(plain)
    assert list(map(len, known_rows(plain))) == [2, 4, 2]


def test_numbers_are_not_paired():
    batch = Batch.of([Document(["a"] * 3, features=[{"colour": "red", "count": 1000}] * 3)])
    (inputs,) = Featurizer(resolve_config("default", None).signature, ("colour", "count")).fitted([batch]).passes(batch)
    assert inputs["token_weights"][inputs["kept"][1]] == pytest.approx([1, math.log2(1001), 1, 0])
