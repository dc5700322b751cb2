import numpy as np
import pytest
import torch

import segcrf
from segcrf import Document
from segcrf.features.batch import Batch
from segcrf.features.featurizer import Featurizer
from segcrf.tagging import runtime_of
from segcrf.training.learner import Learner
from tests.corpora import marked
from tests.settings import resolve_config


@pytest.mark.parametrize("head", ["low-rank", "full-rank", "pyramid"])
def test_a_bias_multiplies_a_readings_odds_once_for_each_of_its_spans(head):
    documents = [marked("[A x y z] [B w]")]
    batch = Batch.of(documents)
    config = resolve_config("default", {"head": {"kind": head} | ({"max_length": 2} if head == "pyramid" else {})})
    learner = Learner(Featurizer(config.signature).fitted([batch]), ["A", "B"], config, torch.device("cpu"))

    def log_odds():
        readings = learner.codec.alternatives(learner.score(batch), batch.sentences, 1000)
        chances = {tuple(zip(*found[:3], strict=True)): chance for chance, found in readings}
        return {spans: np.log(chance / chances[()]) for spans, chance in chances.items()}

    before = log_odds()
    learner.favour_spans(1.5)
    assert log_odds() == pytest.approx({spans: odds + 1.5 * len(spans) for spans, odds in before.items()}, abs=1e-4)


def corpus(marked_in_ten):
    return [Document(["see", "it"], [(1, 2, "X")] * (number % 10 < marked_in_ten)) for number in range(200)]


def test_a_model_too_shy_for_the_dev_data_is_made_bolder():
    for calibrate, f1 in (False, 0), (True, 100):
        config = {"training": {"calibrate": calibrate, "adapt": False}}
        tagger = segcrf.train(corpus(2), corpus(10), preset="fast", config=config, epochs=4, threads=1)
        assert (
            segcrf.evaluate(corpus(10), tagger.tag_many(corpus(10))).f1 == runtime_of(tagger).describe()["dev_f1"] == f1
        )


def test_a_model_that_suits_the_dev_data_is_left_alone():
    weights = [
        runtime_of(segcrf.train(corpus(8), dev, preset="fast", epochs=2, threads=1)).model.members[0].weights
        for dev in (corpus(8), "none")
    ]
    assert np.array_equal(*(each["towers.0.head.states.bias"] for each in weights))
