import inspect
import math
import re

import pytest
import torch
import torchcrf
from hypothesis import given, settings
from hypothesis import strategies as st

from segcrf import SegcrfError
from segcrf.compat import CRF


@settings(max_examples=120)
@given(
    seed=st.integers(0, 2**32),
    lengths=st.lists(st.integers(1, 12), min_size=1, max_size=5),
    tag_count=st.sampled_from([1, 2, 5, 9, 30]),
    deviation=st.sampled_from([1, 20, 1e4]),
    dtype=st.sampled_from([torch.float32, torch.float64]),
    mask_type=st.sampled_from([None, torch.bool, torch.uint8]),
    batch_first=st.booleans(),
    reduction=st.sampled_from(["none", "sum", "mean", "token_mean"]),
)
def test_it_matches_pytorch_crf(seed, lengths, tag_count, deviation, dtype, mask_type, batch_first, reduction):
    """pytorch-crf runs in float64 throughout, since in float32 its own rounding is the larger error."""
    torch.manual_seed(seed)
    theirs, ours = torchcrf.CRF(tag_count, batch_first).double(), CRF(tag_count, batch_first).to(dtype)
    theirs.transitions.data *= 16
    ours.load_state_dict(theirs.state_dict())
    mask = torch.arange(max(lengths))[:, None] < torch.tensor(lengths)
    mask = mask.T if batch_first else mask
    emissions = (deviation * torch.randn(*mask.shape, tag_count)).to(dtype).requires_grad_()
    tags = torch.randint(tag_count, mask.shape)
    their_mask, our_mask = (torch.ones_like(mask), None) if mask_type is None else (mask, mask.to(mask_type))

    expected, found = (
        theirs(emissions.double(), tags, their_mask, reduction),
        ours(emissions, tags, our_mask, reduction),
    )
    weights = torch.randn_like(found)
    expected_gradients = torch.autograd.grad(
        expected, [emissions, *theirs.parameters()], weights.double(), materialize_grads=True
    )
    gradients = torch.autograd.grad(found, [emissions, *ours.parameters()], weights)
    tolerance = 1e-5 if dtype == torch.float32 else 1e-8
    assert found.dtype == dtype
    torch.testing.assert_close(
        [found, *gradients], [expected, *expected_gradients], check_dtype=False, rtol=tolerance, atol=tolerance
    )
    assert ours.decode(emissions, our_mask) == theirs.decode(emissions.double(), their_mask)


def test_it_has_pytorch_crfs_signatures_seeds_and_checkpoints():
    for method in "__init__", "forward", "decode", "reset_parameters":
        ours, theirs = (inspect.signature(getattr(kind, method)).parameters.values() for kind in (CRF, torchcrf.CRF))
        assert [(each.name, each.default) for each in ours] == [(each.name, each.default) for each in theirs]
    torch.manual_seed(1)
    ours = CRF(4)
    torch.manual_seed(1)
    theirs = torchcrf.CRF(4)
    torch.testing.assert_close(ours.state_dict(), theirs.state_dict(), rtol=0, atol=0)
    assert repr(ours) == repr(theirs)


@pytest.mark.parametrize("batch_first", [False, True])
@pytest.mark.parametrize("given_tags", [[-100, 1, -100, 0], [1, -100, -100, 0], [1, 0, -100, -100]])
@pytest.mark.parametrize("filler", [math.nan, math.inf])
def test_masked_positions_count_as_deleted(batch_first, given_tags, filler):
    def arranged(tensor):
        return tensor if batch_first else tensor.transpose(0, 1)

    torch.manual_seed(0)
    crf, tags = CRF(3, batch_first), torch.tensor([given_tags, [-100] * 4, given_tags])
    mask = tags != -100
    emissions = torch.randn(3, 4, 3).masked_fill(~mask[..., None], filler).requires_grad_()
    kept = arranged(emissions[mask].view(2, 2, 3))
    expected = crf(kept, arranged(torch.tensor([[1, 0], [1, 0]])), reduction="none")
    found = crf(arranged(emissions), arranged(tags), arranged(mask), reduction="none")
    assert found.tolist() == [expected[0].item(), 0, expected[1].item()]
    torch.testing.assert_close(*(torch.autograd.grad(values.sum(), emissions) for values in (found, expected)))
    first, last = crf.decode(kept)
    assert crf.decode(arranged(emissions), arranged(mask)) == [first, [], last]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"emissions": torch.zeros(4, 2, 5)}, "emissions has shape (4, 2, 5); expected (T, B, 3)"),
        ({"tags": torch.zeros(2, 4, dtype=torch.long)}, "tags has shape (2, 4); expected (4, 2)"),
        ({"mask": torch.ones(2, 4)}, "mask has shape (2, 4); expected (4, 2)"),
        ({"tags": torch.full((4, 2), -100)}, "tags has -100 at an unmasked position"),
        ({"tags": torch.full((4, 2), 3)}, "expected 0 to 2"),
        ({"tags": torch.zeros(4, 2)}, "expected integers"),
        ({"reduction": "max"}, "invalid reduction: max"),
    ],
)
def test_a_mistake_is_explained(change, message):
    with pytest.raises(SegcrfError, match=re.escape(message)):
        CRF(3)(**{"emissions": torch.zeros(4, 2, 3), "tags": torch.zeros(4, 2, dtype=torch.long), **change})
