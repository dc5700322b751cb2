import pytest
import torch

from segcrf.network.dropout import Dropout
from segcrf.network.rows import group_sums, shifted


def test_dropout_drops_its_share_and_keeps_the_mean():
    torch.manual_seed(0)
    ones = torch.ones(1000, 101)
    dropped = Dropout(0.3)(ones)
    assert (dropped == 0).float().mean() == pytest.approx(0.3, abs=0.01)
    assert dropped.mean() == pytest.approx(1, abs=0.01)
    assert Dropout(0.3).eval()(ones).equal(ones)


def test_a_shift_may_be_longer_than_the_rows():
    moved = shifted(torch.tensor([1.0, 2.0]), range(-3, 4))
    assert [rows.tolist() for rows in moved] == [[0, 0], [0, 0], [0, 1], [1, 2], [2, 0], [0, 0], [0, 0]]


def test_group_sums_and_their_gradient():
    rows = torch.tensor([[1.0], [5.0], [3.0]], dtype=torch.float64, requires_grad=True)
    groups = torch.tensor([0, 1, 0])
    assert group_sums(rows, groups, 2).tolist() == [[4], [5]]
    assert torch.autograd.gradcheck(lambda rows: group_sums(rows, groups, 2), rows)
