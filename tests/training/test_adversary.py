import numpy as np
import pytest
import torch

from segcrf.features.batch import Batch
from segcrf.features.featurizer import Featurizer
from segcrf.training.examples import Examples
from segcrf.training.learner import Learner
from segcrf.training.noise import push
from tests.corpora import people_and_places
from tests.settings import resolve_config

# Sentences of three tokens and of two, each followed by a gap.
INPUTS = {"mask": torch.tensor([1.0, 1, 1, 0, 1, 1, 0]), "kept": torch.tensor([0, 1, 2, 4, 5])}


def test_each_sentence_moves_along_its_gradient_by_the_share_however_small_that_is():
    torch.manual_seed(0)
    embeddings = torch.full((7, 4), 1.5)  # Each of length 3.
    gradient = torch.randn(7, 4) * torch.tensor([1, 5, 1, 0, 1e-5, 1e-4, 0])[:, None]
    move = push(embeddings, gradient, INPUTS, 0.1) - embeddings
    for rows in slice(0, 3), slice(4, 6):
        expected = gradient[rows] * 0.3 / gradient[rows].square().sum(1).mean().sqrt()
        torch.testing.assert_close(move[rows], expected)


def test_nothing_to_learn_and_nothing_known_give_no_nan():
    embeddings = torch.zeros(7, 4, requires_grad=True)
    pushed = push(embeddings, torch.zeros(7, 4), INPUTS, 0.1)
    pushed.sum().backward()
    assert not pushed.any()
    assert embeddings.grad.eq(1).all()


@pytest.mark.parametrize("head", ["low-rank", "pyramid"])
def test_a_longer_push_raises_the_loss_of_every_tower(head):
    documents, labels = people_and_places(10), ["LOC", "PER"]

    def losses(share):
        config = resolve_config("default", {"head": {"kind": head}, "noise": {"adversarial": share}})
        featurizer = Featurizer(config.signature).fitted([Batch.of(documents)])
        torch.manual_seed(0)
        learner, random = Learner(featurizer, labels, config, torch.device("cpu")), np.random.default_rng(0)
        learner.network.eval()
        examples = Examples(documents, labels, featurizer, config)
        return learner.loss(examples.join(examples.shuffled(random)[0]), random)

    none, short, long = map(losses, (0.0, 0.02, 0.05))
    assert (none < short).all()
    assert (short < long).all()
