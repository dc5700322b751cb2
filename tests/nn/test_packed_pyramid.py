"""The pyramid's packed form against its plain one, which autograd differentiates."""

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from segcrf.nn.pyramid import Pyramid


class PlainPyramid(Pyramid):
    def _can_pack(self, states):
        return False


def results(pyramid, states, mask, upstream):
    nodes = pyramid(states, mask)
    inputs = [states, *pyramid.parameters()]
    return nodes, *torch.autograd.grad(nodes, inputs, upstream, allow_unused=True, materialize_grads=True)


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64], ids=str)
@settings(max_examples=25, deadline=None)
@given(
    mask=st.lists(st.sampled_from([1, 1, 1, 0]), min_size=1, max_size=14),
    width=st.sampled_from([1, 3, 37]),
    levels=st.integers(1, 6),
    gates=st.sampled_from(["vector", "scalar"]),
    seed=st.integers(0, 1000),
)
def test_both_forms_give_the_same_nodes_and_gradients(dtype, mask, width, levels, gates, seed):
    torch.manual_seed(seed)
    packed, plain = (kind(width, levels, gates).to(dtype) for kind in (Pyramid, PlainPyramid))
    plain.load_state_dict(packed.state_dict())
    states = torch.randn(len(mask), width, dtype=dtype, requires_grad=True)
    # Sizes from 1 down to far below the rounding error, so that some nodes are left out and others only just kept.
    upstream = torch.randn(levels, len(mask), width, dtype=dtype) * 10.0 ** -torch.randint(20, (levels, len(mask), 1))
    arguments = states, torch.tensor(mask, dtype=dtype), upstream
    tolerance = 200 * torch.finfo(dtype).eps
    for found, expected in zip(results(packed, *arguments), results(plain, *arguments), strict=True):
        torch.testing.assert_close(found, expected, rtol=tolerance, atol=tolerance)


def test_saturated_gates_stay_finite():
    torch.manual_seed(0)
    states = (1e4 * torch.randn(6, 5)).requires_grad_()
    assert all(each.isfinite().all() for each in results(Pyramid(5, 4), states, torch.ones(6), torch.ones(4, 6, 5)))


def test_a_nan_in_the_gradient_is_not_taken_for_negligible():
    states, upstream = torch.randn(3, 2, requires_grad=True), torch.zeros(2, 3, 2)
    upstream[1, 0, 0] = torch.nan
    assert results(Pyramid(2, 2), states, torch.ones(3), upstream)[1][:2].isnan().all()
