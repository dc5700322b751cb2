"""Known values, hostile scores and users' mistakes."""

import math
import re

import numpy as np
import pytest
import torch

from segcrf import SegcrfError
from segcrf.crf import Lattice
from tests.lattice.enumeration import recurrence


@pytest.fixture(autouse=True)
def _seed():
    torch.manual_seed(0)


def inputs(batch=2, tokens=5, max_length=2, labels=3, deviation=1.0, dtype=torch.float32):
    shapes = (batch, tokens, max_length, labels), (labels, labels)
    return [(deviation * torch.randn(shape)).to(dtype).requires_grad_() for shape in shapes]


def test_zero_scores_count_segmentations():
    lattice = Lattice(torch.zeros(2, 6, 2, 2), torch.zeros(2, 2), [6, 3])
    assert lattice.log_partition().exp().tolist() == pytest.approx([328, 16])
    assert lattice.entropy().exp().tolist() == pytest.approx([328, 16])
    assert [len(ranked) for ranked in lattice.top_k(400)] == [328, 16]


def test_a_transition_outweighs_a_score():
    lattice = Lattice(torch.tensor([[1.0, 0], [0, 0]]).view(1, 2, 1, 2), torch.tensor([[0.0, 0], [0, 3]]))
    assert lattice.best() == [[(0, 1, 1), (1, 2, 1)]]
    assert lattice.marginals()[0, 0, 0, 1].item() == pytest.approx(0.795, abs=5e-4)


@pytest.mark.parametrize("filler", [math.nan, math.inf, -math.inf, 1e30])
def test_padding_has_no_effect_and_no_gradient(filler):
    scores, transitions = inputs()
    clean = Lattice(scores[1:, :3], transitions)
    padded = scores.detach().clone()
    padded[1, 3:] = padded[1, 2, 1] = filler
    lattice = Lattice(padded.requires_grad_(), transitions, [5, 3])
    assert lattice.best()[1:] == clean.best()
    assert lattice.log_partition()[1] == clean.log_partition()[0]
    lattice.log_prob(lattice.best()).sum().backward()
    assert padded.grad.isfinite().all()
    assert not padded.grad[1, 3:].any()


def test_a_forbidden_label_is_never_produced_however_high_its_score():
    scores, transitions = inputs()
    allowed = torch.arange(3).expand_as(scores) != 1
    lattice = Lattice(scores.masked_fill(~allowed, 1e6), transitions).constrain(allowed)
    ranked = [[segments for _, segments in item] for item in lattice.top_k(500)]
    for paths in lattice.best(), *ranked, *lattice.sample(200):
        assert {segment.label for path in paths for segment in path} <= {0, 2}
    assert not lattice.marginals()[..., 1].any()


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16, torch.float32])
@pytest.mark.parametrize("deviation", [1, 20, 1e4])
@pytest.mark.parametrize("max_length", [1, 4])
def test_low_precision_and_wide_scores(dtype, deviation, max_length):
    scores, transitions = inputs(16, 30, max_length, 9, deviation, dtype)
    totals = Lattice(scores, transitions).log_partition()
    arrays, edge = (scores.detach().double().numpy(), transitions.detach().double().numpy()), np.zeros(9)
    assert totals.dtype == torch.float32
    assert totals.tolist() == pytest.approx([recurrence(item, arrays[1], edge, edge) for item in arrays[0]], 2e-7)
    totals.sum().backward()
    assert scores.grad.dtype == dtype
    tokens = (scores.grad.double().sum(3) @ torch.arange(1.0, max_length + 1).double()).sum(1)
    assert tokens.tolist() == pytest.approx([30] * 16, torch.finfo(dtype).eps)


@pytest.mark.parametrize("deviation", [1, 1e4])
def test_lengths_of_0_1_and_100000(deviation):
    """With no transition scores the tokens are independent, so softmax gives every answer."""
    scores, _ = inputs(3, 100_000, 1, 3, deviation)
    transitions = torch.zeros(3, 3, requires_grad=True)
    lattice = Lattice(scores, transitions, [0, 1, 100_000])
    present = (torch.arange(100_000) < torch.tensor([[0], [1], [100_000]]))[..., None, None]
    exact = scores.detach().double()
    totals = lattice.log_partition()
    totals.sum().backward()
    assert totals.tolist() == pytest.approx((exact.logsumexp(3, keepdim=True) * present).sum((1, 2, 3)).tolist())
    torch.testing.assert_close(scores.grad.double(), exact.softmax(3) * present, rtol=0, atol=1e-5)
    assert transitions.grad.sum().item() == pytest.approx(99_999, 1e-5)
    nats = (torch.special.entr(exact.softmax(3)) * present).sum((1, 2, 3))
    assert lattice.entropy().tolist() == pytest.approx(nats.tolist(), 1e-4)
    empty, _, long = lattice.best()
    assert empty == []
    assert [segment.label for segment in long] == exact[2, :, 0].argmax(1).tolist()


@pytest.mark.parametrize(("batch", "tokens"), [(0, 4), (2, 0), (1, 1)])
@pytest.mark.parametrize("by_position", [False, True])
def test_empty_and_tiny_batches(batch, tokens, by_position):
    scores, transitions = inputs(batch, tokens)
    lattice = Lattice(scores, transitions.expand(batch, tokens, 3, 3) if by_position else transitions)
    lattice.log_prob(lattice.best()).sum().backward()
    assert not transitions.grad.any()
    assert lattice.marginals().shape == scores.shape
    assert len(lattice.top_k(2)) == len(lattice.sample(2)) == len(lattice.entropy()) == batch


def test_no_legal_path():
    scores, transitions = inputs()
    allowed = torch.ones_like(scores, dtype=torch.bool)
    allowed[1, 0] = False
    unconstrained = Lattice(scores, transitions)
    lattice = unconstrained.constrain(allowed)
    assert lattice.log_partition().tolist() == [unconstrained.log_partition()[0].item(), -math.inf]
    assert lattice.log_prob(unconstrained.best())[1] == -math.inf
    for query in lattice.best, lattice.entropy, lambda: lattice.top_k(2), lambda: lattice.sample(2):
        with pytest.raises(SegcrfError, match="Item 1 has no legal path"):
            query()


@pytest.mark.parametrize("bad", [math.nan, math.inf])
@pytest.mark.parametrize("place", ["scores", "transitions", "start", "end"])
def test_a_score_that_is_not_a_number_is_never_dropped(bad, place):
    shapes = {"scores": (1, 4, 2, 3), "transitions": (3, 3), "start": (3,), "end": (3,)}
    tensors = {name: torch.randn(shape) for name, shape in shapes.items()}
    tensors[place].view(-1)[1] = bad
    lattice = Lattice(**tensors)
    assert lattice.log_partition().isnan()
    for query in lattice.best, lattice.marginals, lattice.entropy, lambda: lattice.top_k(2), lambda: lattice.sample(2):
        with pytest.raises(SegcrfError, match=r"NaN or \+inf"):
            query()


def test_a_generator_repeats_its_samples():
    lattice = Lattice(*inputs())
    first, again, other = (lattice.sample(20, torch.Generator().manual_seed(seed)) for seed in (1, 1, 2))
    assert first == again != other


@pytest.mark.parametrize("query", ["marginals", "entropy"])
def test_a_backward_pass_through_another_result_raises(query):
    lattice = Lattice(*inputs())
    with pytest.raises(RuntimeError, match=rf"{query}\(\) cannot be differentiated"):
        (lattice.log_partition().sum() + getattr(lattice, query)().sum()).backward()


def test_a_second_derivative_raises():
    scores, transitions = inputs()
    total = Lattice(scores, transitions).log_partition().sum()
    (gradient,) = torch.autograd.grad(total, scores, create_graph=True)
    with pytest.raises(RuntimeError, match="gradient cannot be differentiated"):
        torch.autograd.grad(total + gradient.square().sum(), scores)


def test_a_retained_graph_gives_the_same_gradient_again():
    scores, transitions = inputs()
    total = 3 * Lattice(scores, transitions).log_partition().sum()
    torch.testing.assert_close(*(torch.autograd.grad(total, [scores, transitions], retain_graph=True) for _ in "12"))


@pytest.mark.parametrize(
    ("segments", "message"),
    [
        ([(0, 3, 0), (3, 5, 0)], "(0, 3, 0) of item 0 is 3 tokens long, but the scores hold segments of up to L = 2"),
        ([(0, 2, 0), (3, 5, 0)], "should start at 2"),
        ([(0, 2, 0), (1, 3, 0)], "should start at 2"),
        ([(0, 0, 0)], "is empty"),
        ([(0, 2, 3)], "label outside 0 to 2"),
        ([(0, 2, -100)], "label outside 0 to 2"),
        ([(0, 2, 0), (2, 4, 0), (4, 6, 0)], "ends after the item's 5 tokens"),
        ([(0, 2, 0)], "cover 2 of its 5 tokens"),
    ],
)
def test_bad_segments_are_explained(segments, message):
    with pytest.raises(SegcrfError, match=re.escape(message)):
        Lattice(*inputs(batch=1)).log_prob([segments])


@pytest.mark.parametrize(
    ("name", "value", "message"),
    [
        ("scores", torch.zeros(2, 5, 3), "scores has shape (2, 5, 3); expected (B, T, L, C)"),
        ("scores", torch.zeros(2, 5, 0, 3), "with L and C above 0"),
        ("transitions", torch.zeros(2, 4, 3, 3), "has shape (2, 4, 3, 3); expected (3, 3) or (2, 5, 3, 3)"),
        ("start", torch.zeros(4), "start has shape (4,); expected (3,) or (2, 3)"),
        ("end", torch.zeros(3, 3), "end has shape (3, 3); expected (3,) or (2, 3)"),
        ("lengths", torch.ones(2, 5), "lengths has shape (2, 5); expected (2,)"),
        ("lengths", [5, 6], "integers from 0 to T = 5"),
        ("lengths", [-1, 2], "integers from 0 to T = 5"),
        ("lengths", [2.5, 2], "integers from 0 to T = 5"),
    ],
)
def test_a_wrong_shape_is_quoted_with_the_expected_one(name, value, message):
    with pytest.raises(SegcrfError, match=re.escape(message)):
        Lattice(**{"scores": torch.zeros(2, 5, 2, 3), "transitions": torch.zeros(3, 3), name: value})


@pytest.mark.parametrize(
    ("query", "argument", "message"),
    [
        ("constrain", torch.ones(2, 5, 3, dtype=torch.bool), "allowed has shape (2, 5, 3); expected (2, 5, 2, 3)"),
        ("constrain", torch.ones(2, 5, 2, 3), "expected torch.bool"),
        ("log_prob", [[]], "segments has 1 items; expected 2"),
        ("top_k", 0, "at least 1, not 0"),
        ("sample", -1, "0 or more, not -1"),
    ],
)
def test_a_bad_argument_is_explained(query, argument, message):
    with pytest.raises(SegcrfError, match=re.escape(message)):
        getattr(Lattice(*inputs()), query)(argument)
