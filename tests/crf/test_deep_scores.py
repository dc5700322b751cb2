"""Scores so low that a sum with one of them would lose every other."""

import math

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from segcrf.compat import CRF
from segcrf.crf import Lattice, SpanCRF
from tests.lattice.enumeration import generators, log_sum, marginals, normalised, segmentations

DEPTHS = [
    (dtype, depth) for dtype in (torch.float32, torch.float64) for depth in (-1e9, -1e20, torch.finfo(dtype).min)
] + [(torch.bfloat16, torch.finfo(torch.bfloat16).min)]
each_depth = pytest.mark.parametrize(("dtype", "depth"), DEPTHS, ids=str)
pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


@pytest.fixture(autouse=True)
def _seed():
    torch.manual_seed(0)


@each_depth
@pytest.mark.parametrize("reduction", ["none", "token_mean"])
def test_in_a_chain_a_deep_position_is_one_of_zeros(dtype, depth, reduction):
    crf, emissions, tags = CRF(4, batch_first=True), torch.randn(3, 6, 4).to(dtype), torch.randint(4, (3, 6))
    deep = torch.tensor([[0, 0, 1, 0, 0, 0], [1, 0, 0, 1, 1, 1], [0] * 6]).bool()[..., None]

    def results(filler):
        filled = emissions.masked_fill(deep, filler).requires_grad_()
        likelihood = crf(filled, tags, reduction=reduction)
        gradients = torch.autograd.grad(likelihood.sum(), [filled, *crf.parameters()])
        return likelihood, gradients, crf.decode(filled)

    torch.testing.assert_close(results(depth), results(0))


@each_depth
@pytest.mark.parametrize("place", [(0, np.s_[0, 0]), (1, np.s_[0, 3]), (2, np.s_[0]), (3, np.s_[:])], ids=str)
def test_every_query_lifts_any_input_that_all_paths_pass(dtype, depth, place):
    given = [torch.randn(shape).to(dtype) for shape in [(2, 5, 3, 4), (2, 5, 4, 4), (2, 4), (4,)]]
    given[0][:, 1, 2] = given[0][:, 2, 1:] = -math.inf  # No segment steps over the boundary before token 3.

    def results(filler):
        inputs = [each.clone() for each in given]
        inputs[place[0]][place[1]] = filler
        scores, transitions, start, end = [each.requires_grad_() for each in inputs]
        lattice = Lattice(scores, transitions, [5, 0], start=start, end=end)
        totals, likelihood = lattice.log_partition(), lattice.log_prob(lattice.best())
        if filler:
            assert totals.tolist() == pytest.approx([filler, 0])
        gradients = [torch.autograd.grad(each.sum(), inputs) for each in (totals, likelihood)]
        samples = lattice.sample(3, torch.Generator().manual_seed(0))
        return likelihood, gradients, lattice.marginals(), lattice.entropy(), lattice.top_k(4), samples

    torch.testing.assert_close(results(depth), results(0))


@pytest.mark.parametrize(("dtype", "depth"), [each for each in DEPTHS[:-1] if each[1] != -1e9], ids=str)
@given(generators, st.integers(1, 3), st.lists(st.integers(1, 6), min_size=1, max_size=3), st.booleans())
def test_only_the_paths_through_the_fewest_deep_scores_count(dtype, depth, generator, longest, lengths, deep_steps):
    scores, transitions = generator.normal(size=(len(lengths), 6, longest, 2)), generator.normal(size=(2, 2))
    deep = np.broadcast_to(generator.random((*scores.shape[:3], 1)) < 0.6, scores.shape)
    scores[deep], transitions = 0, transitions * (not deep_steps)
    expected, edge = np.zeros(scores.shape), np.zeros(2)
    chosen = []
    for item, length in enumerate(lengths):
        paths = segmentations(scores[item, :length], np.broadcast_to(transitions, (6, 2, 2)), edge, edge)
        counts = {path: sum(deep[item, a, b - a - 1, 0] + deep_steps * 1 for a, b, _ in path) for path in paths}
        fewest = min(counts.values())
        paths = {path: score for path, score in paths.items() if counts[path] == fewest}
        chosen.append(max((score - log_sum(paths.values()), path) for path, score in paths.items()))
        for (start, end, label), probability in marginals(normalised(paths)).items():
            expected[item, start, end - start - 1, label] = probability
    inputs = np.where(deep, depth, scores), np.where(deep_steps, depth, transitions)
    lattice = Lattice(*(torch.tensor(each, dtype=dtype) for each in inputs), lengths)
    np.testing.assert_allclose(lattice.marginals(), expected, atol=1e-5)
    likelihoods, best = zip(*chosen, strict=True)
    assert lattice.log_prob(best).tolist() == pytest.approx(likelihoods, abs=1e-5)


def test_a_deep_position_hides_neither_nan_nor_a_lack_of_paths():
    scores = torch.randn(3, 4, 1, 2)
    scores[:, 1], scores[1, 2, 0, 1], scores[2, 2] = -1e20, math.nan, -math.inf
    totals = Lattice(scores, torch.zeros(2, 2)).log_partition()
    assert totals.tolist() == pytest.approx([-1e20, math.nan, -math.inf], nan_ok=True)


@pytest.mark.parametrize("head", ["low-rank", "full-rank", "pyramid"])
@pytest.mark.parametrize("annotated", [None, ["PER"]])
def test_span_crf_lifts_a_deep_word(head, annotated):
    layer, words = SpanCRF(8, ["PER", "LOC"], head), torch.randn(2, 5, 8)

    def results(filler):
        def fill_first_word(module, inputs, output):
            scores = output.scores.clone()
            scores[0] = torch.where(scores[0].isfinite(), filler, scores[0])
            return output._replace(scores=scores)

        with layer.head.register_forward_hook(fill_first_word):
            loss = layer.loss(words, None, [[(0, 2, "PER")], []], annotated)
            found = [(*span[:2], span[3]) for span in layer.decode(words, threshold=0.05)[0]]
        return loss, torch.autograd.grad(loss, list(layer.parameters()), materialize_grads=True), found

    torch.testing.assert_close(results(-1e20), results(0.0))
