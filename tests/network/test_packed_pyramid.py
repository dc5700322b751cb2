"""The pyramid's packed form against its plain one, which autograd differentiates in float64."""

import copy

import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from segcrf.lattice import LabelCodec
from segcrf.network.heads.pyramid import PyramidConfig, PyramidHead
from segcrf.network.packed_pyramid import can_pack

STATES = 9


def results(head, states, mask, upstream):
    states = states.clone().requires_grad_()
    lattice, nodes = head.score(states, mask)
    inputs = [states, *head.parameters()]
    gradients = torch.autograd.grad(lattice.scores, inputs, upstream, allow_unused=True, materialize_grads=True)
    return lattice.scores, nodes, *gradients


def assert_both_forms_agree(head, *arguments):
    widened = [each.double() for each in arguments]
    assert can_pack(arguments[0])
    assert not can_pack(widened[0])
    for found, expected in zip(results(head, *arguments), results(copy.deepcopy(head).double(), *widened), strict=True):
        torch.testing.assert_close(found.double(), expected, rtol=2e-5, atol=2e-5)


@settings(max_examples=50, deadline=None)
@given(
    mask=st.lists(st.sampled_from([1.0, 1.0, 1.0, 0.0]), min_size=1, max_size=14),
    width=st.sampled_from([1, 3, 37]),
    levels=st.integers(1, 6),
    window=st.integers(0, 2),
    gates=st.sampled_from(["vector", "scalar"]),
    seed=st.integers(0, 1000),
)
def test_both_forms_give_the_same_scores_nodes_and_gradients(mask, width, levels, window, gates, seed):
    torch.manual_seed(seed)
    head = PyramidHead(width, LabelCodec(["A", "B"], levels), PyramidConfig(window=window, gates=gates))
    # Sizes from 1 down to far below the rounding error, so that some nodes are left out and others only just kept.
    upstream = torch.randn(len(mask), levels, STATES) * 10.0 ** -torch.randint(30, (len(mask), levels, 1))
    upstream /= upstream.abs().max()
    assert_both_forms_agree(head, torch.randn(len(mask), width), torch.tensor(mask), upstream)


def test_saturated_gates_stay_finite():
    torch.manual_seed(0)
    head = PyramidHead(5, LabelCodec(["A", "B"], 4), PyramidConfig())
    _, *rest = results(head, 1e4 * torch.randn(6, 5), torch.ones(6), torch.ones(6, 4, STATES))
    assert all(each.isfinite().all() for each in rest)


def test_a_gradient_that_is_not_finite_is_not_taken_for_negligible():
    head = PyramidHead(2, LabelCodec(["A", "B"], 2), PyramidConfig(boundaries=False))
    for value in torch.nan, torch.inf:
        upstream = torch.zeros(3, 2, STATES)
        upstream[0, 1, 1] = value
        assert not results(head, torch.randn(3, 2), torch.ones(3), upstream)[2][:2].isfinite().any()
