"""One contract, which holds every query of every kind of lattice to enumeration."""

import math
from collections import Counter
from typing import NamedTuple

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from segcrf import SegcrfError
from segcrf.crf import Lattice, Segment
from tests.lattice.enumeration import deviations, generators, log_sum, marginals, normalised, segmentations


class Case(NamedTuple):
    inputs: list  # Scores, transitions, start and end.
    lengths: list
    allowed: torch.Tensor
    paths: list  # For each item, the score of every legal segmentation.

    def lattice(self, *inputs):
        scores, transitions, start, end = inputs or self.inputs
        return Lattice(scores, transitions, torch.tensor(self.lengths), start=start, end=end).constrain(self.allowed)


@st.composite
def cases(draw, max_lengths, by_position, legal=True, deviations=deviations, longest=6):
    """Mixed lengths, NaN wherever nothing may be read, and -inf in every input. If `legal`, label 0 is always open."""
    generator, deviation, forbidden = draw(generators), draw(deviations), draw(st.sampled_from([0, 0.2, 0.6]))
    max_length, labels = draw(max_lengths), draw(st.integers(1, 4))
    lengths = draw(st.lists(st.integers(0, min(longest, 8 - labels)), min_size=1, max_size=3))
    batch, tokens = len(lengths), max(1, *lengths) + draw(st.integers(0, 2))

    def random(leading, trailing):
        values = generator.normal(0, deviation, (*leading, *trailing))
        closed = generator.random(values.shape) < forbidden
        closed[(..., *[0] * len(trailing))] &= not legal
        return np.where(closed, -np.inf, values)

    scores = random((batch, tokens), (max_length, labels))
    allowed = np.isfinite(random((batch, tokens), (max_length, labels)))
    transitions = random((batch, tokens) if by_position else (), (labels, labels))
    start, end = (random(draw(st.sampled_from([(), (batch,)])), (labels,)) for _ in range(2))
    paths = []
    for item, length in enumerate(lengths):
        scores[item, np.add.outer(range(tokens), range(max_length)) >= length] = np.nan
        if by_position:
            transitions[item, :1] = transitions[item, length:] = np.nan
        own_transitions = np.broadcast_to(transitions, (batch, tokens, labels, labels))[item]
        edges = (np.broadcast_to(edge, (batch, labels))[item] for edge in (start, end))
        paths.append(segmentations(np.where(allowed, scores, -np.inf)[item, :length], own_transitions, *edges))
    inputs = [torch.tensor(array, requires_grad=True) for array in (scores, transitions, start, end)]
    return Case(inputs, lengths, torch.tensor(allowed), paths)


each_kind = pytest.mark.parametrize(
    "kind",
    [(st.just(1), False), (st.just(1), True), (st.integers(2, 4), False), (st.integers(2, 4), True)],
    ids=["chain", "full-rank", "semi-markov", "full-rank semi-markov"],
)


def any_paths(case, generator):
    return [list(paths)[generator.integers(len(paths))] for paths in case.paths]


@each_kind
@given(st.data())
def test_log_partition_and_marginals(kind, data):
    case = data.draw(cases(*kind, legal=False))
    expected = np.zeros(case.allowed.shape)
    for item, paths in enumerate(case.paths):
        for (start, end, label), probability in marginals(normalised(paths)).items():
            expected[item, start, end - start - 1, label] = probability
    totals = case.lattice().log_partition()
    assert totals.tolist() == pytest.approx([log_sum(paths.values()) for paths in case.paths], rel=1e-12, abs=1e-12)
    np.testing.assert_allclose(case.lattice().marginals().detach(), expected, atol=1e-9)
    gradients = torch.autograd.grad(totals.sum(), case.inputs)
    np.testing.assert_allclose(gradients[0], expected, atol=1e-9)
    assert all(gradient.isfinite().all() for gradient in gradients)


@each_kind
@given(st.data(), generators)
def test_log_prob(kind, data, generator):
    case = data.draw(cases(*kind))
    chosen = any_paths(case, generator)
    expected = [paths[path] - log_sum(paths.values()) for path, paths in zip(chosen, case.paths, strict=True)]
    assert case.lattice().log_prob(chosen).tolist() == pytest.approx(expected, abs=1e-9)


@each_kind
@given(st.data())
def test_best(kind, data):
    case = data.draw(cases(*kind, legal=data.draw(st.booleans())))
    if not all(case.paths):
        with pytest.raises(SegcrfError, match=f"Item {case.paths.index({})} has no legal path"):
            case.lattice().best()
        return
    for best, paths in zip(case.lattice().best(), case.paths, strict=True):
        assert all(type(segment) is Segment for segment in best)
        assert paths[tuple(best)] == pytest.approx(max(paths.values()), abs=1e-9)


@each_kind
@given(st.data(), st.integers(1, 30))
def test_top_k(kind, data, k):
    case = data.draw(cases(*kind, deviations=deviations | st.just(0.0)))
    for ranked, paths in zip(case.lattice().top_k(k), case.paths, strict=True):
        total = log_sum(paths.values())
        expected = pytest.approx([score - total for score in sorted(paths.values(), reverse=True)[:k]], abs=1e-9)
        assert [log_probability for log_probability, _ in ranked] == expected
        assert [paths[tuple(segments)] - total for _, segments in ranked] == expected
        assert len({tuple(segments) for _, segments in ranked}) == len(ranked)


@each_kind
@given(st.data())
def test_entropy(kind, data):
    case = data.draw(cases(*kind))
    expected = [-sum(p * math.log(p) for p in normalised(paths).values() if p) for paths in case.paths]
    assert case.lattice().entropy().tolist() == pytest.approx(expected, abs=1e-9)


@each_kind
@settings(max_examples=15)
@given(st.data())
def test_sample_frequencies(kind, data):
    case, draws = data.draw(cases(*kind, deviations=st.sampled_from([1.0, 1.0, 1e4]), longest=4)), 2000
    for samples, paths in zip(case.lattice().sample(draws, torch.Generator().manual_seed(0)), case.paths, strict=True):
        seen = Counter(map(tuple, samples))
        assert seen.total() == draws
        assert set(seen) <= set(paths)
        for path, p in normalised(paths).items():
            assert abs(seen[path] - draws * p) <= 4.5 * math.sqrt(draws * p * abs(1 - p)) + 3


@each_kind
@settings(max_examples=12)
@given(st.data(), generators)
def test_gradcheck_for_every_input(kind, data, generator):
    case = data.draw(cases(*kind, deviations=st.sampled_from([1.0, 300.0]), longest=4))
    chosen = any_paths(case, generator)

    def queries(*inputs):
        lattice = case.lattice(*inputs)
        return torch.cat([lattice.log_partition(), lattice.log_prob(chosen)])

    assert torch.autograd.gradcheck(queries, case.inputs)
