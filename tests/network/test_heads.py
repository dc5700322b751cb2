"""Each head against the papers' equations, and against enumeration of every set of spans."""

import math

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from segcrf.crf.backends import backend_for
from segcrf.lattice import LabelCodec, Potentials
from segcrf.network.heads.full_rank import FullRankHead
from segcrf.network.heads.low_rank import LowRankHead
from segcrf.network.heads.pyramid import PyramidConfig, PyramidHead

WIDTH = 4
HEADS = {
    "low-rank": (LowRankHead, 1),
    "full-rank": (FullRankHead, 1),
    "pyramid": (lambda width, codec: PyramidHead(width, codec, PyramidConfig(window=1)), 2),
}


def randomised(module):
    for weight in module.double().parameters():
        torch.nn.init.normal_(weight, std=0.7)
    return module


def every_set_of_spans(start, end, labels):
    if start == end:
        yield ()
        return
    yield from every_set_of_spans(start + 1, end, labels)
    for stop in range(start + 1, end + 1):
        for label in range(labels):
            for rest in every_set_of_spans(stop, end, labels):
                yield ((start, stop, label), *rest)


def probabilities(codec, lattice, sequence, readings):
    sequences = np.array([sequence])
    backend = backend_for(lattice, codec.max_length, sequences)
    losses = (backend.span_loss(codec, np.array(spans, np.int64).reshape(-1, 3)) for spans in readings)
    return [math.exp(-loss.item()) for loss in losses]


@pytest.mark.parametrize("name", HEADS)
@settings(max_examples=6)
@given(short=st.integers(1, 3), long=st.integers(5, 6), seed=st.integers(0, 1000))
@torch.no_grad()
def test_a_head_gives_a_distribution_over_sets_of_spans(name, short, long, seed):
    torch.manual_seed(seed)
    build, max_length = HEADS[name]
    codec = LabelCodec(["A", "B"], max_length)
    head = randomised(build(WIDTH, codec))
    sequences = [(0, short), (short + 1, short + 1 + long)]
    mask = torch.ones(short + 1 + long, dtype=torch.float64)
    mask[short] = 0
    lattice = head(torch.randn(len(mask), WIDTH, dtype=torch.float64), mask)

    best, marginals = [], {}
    for sequence in sequences:
        readings = list(every_set_of_spans(*sequence, labels=2))
        chances = probabilities(codec, lattice, sequence, readings)
        assert sum(chances) == pytest.approx(1)
        best += readings[np.argmax(chances)]
        for reading, chance in zip(readings, chances, strict=True):
            for span in reading:
                marginals[span] = marginals.get(span, 0) + chance

    potentials = Potentials(*(part.contiguous().numpy() for part in lattice))
    for threshold, expected in (None, best), (0.01, [span for span in marginals if marginals[span] >= 0.01]):
        found = codec.decode(potentials, np.array(sequences), threshold)
        decoded = dict(zip(zip(*found[:3], strict=True), found.probability, strict=True))
        assert decoded == pytest.approx({span: marginals[span] for span in expected})


@torch.no_grad()
def test_full_rank_can_represent_any_low_rank_model():
    torch.manual_seed(0)
    codec = LabelCodec(["A", "B"])
    low, full = randomised(LowRankHead(WIDTH, codec)), FullRankHead(WIDTH, codec).double()
    for before, state in np.argwhere(codec.allowed_transitions):
        output = full.outputs[before, state]
        full.pairs.weight[output] = low.states.weight[state]
        full.pairs.bias[output] = low.states.bias[state] + low.transitions[0, before, state]
    # A first token counts as following O, which the low-rank model does not pay for.
    full.start.copy_(low.start - low.transitions[0, 0])
    full.end.copy_(low.end)

    states, mask = torch.randn(4, WIDTH, dtype=torch.float64), torch.ones(4)
    readings = list(every_set_of_spans(0, 4, labels=2))
    expected = probabilities(codec, low(states, mask), (0, 4), readings)
    assert probabilities(codec, full(states, mask), (0, 4), readings) == pytest.approx(expected)


@pytest.mark.parametrize("gates", ["vector", "scalar"])
@torch.no_grad()
def test_the_pyramid_follows_the_papers_equations(gates):
    torch.manual_seed(0)
    tokens, levels, window, lists = 5, 3, 2, 2
    codec = LabelCodec(["A", "B"], levels, long_spans=False)
    head = randomised(PyramidConfig(window=window, gates=gates, boundaries=False).build(WIDTH, codec, lists))
    # Another sentence follows after the gap, and must have no effect.
    mask = torch.tensor([1.0] * tokens + [0] * window + [1] * 3, dtype=torch.float64)
    states = torch.randn(len(mask), WIDTH, dtype=torch.float64)
    matches = torch.randn(levels, len(mask), lists, dtype=torch.float64)
    scores = head.score(states, mask, matches)[0].scores.numpy()

    weights = {name: weight.numpy() for name, weight in head.named_parameters()}
    merge_left, merge_right = np.split(weights["pyramid.merge.weight"], 2, axis=1)
    gate_left, gate_right = np.split(weights["pyramid.gates.weight"], 2, axis=1)
    nodes = {(0, k): states[k].numpy() for k in range(tokens)}
    for d in range(1, levels):
        for k in range(tokens - d):
            left, right = nodes[d - 1, k], nodes[d - 1, k + 1]
            sigmoid = 1 / (1 + np.exp(-(merge_left @ left + merge_right @ right + weights["pyramid.merge.bias"])))
            theta = np.exp(gate_left @ left + gate_right @ right + weights["pyramid.gates.bias"]).reshape(3, -1)
            theta /= theta.sum(axis=0)
            nodes[d, k] = theta[0] * left + theta[1] * right + theta[2] * 4 * (sigmoid - 0.5)
    for d, k in nodes:
        expected = weights["bias"][d, 0] + matches[d, k].numpy() @ weights["segment_weights"][d]
        for i in range(-window, window + 1):
            expected += nodes.get((d, k + i), np.zeros(WIDTH)) @ weights["weights"][d, :, i + window]
        if d:
            expected[0] = -np.inf  # O covers one token.
        np.testing.assert_allclose(scores[k, d], expected)
