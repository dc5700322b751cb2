import pytest
import torch

from segcrf.nn.dropout import Dropout
from segcrf.nn.rows import group_means, shifted


def test_dropout_drops_its_share_and_keeps_the_mean():
    torch.manual_seed(0)
    mask = torch.tensor([1.0] * 999 + [0])
    dropped = Dropout(0.3)(torch.ones(1000, 101), mask)
    assert (dropped[:-1] == 0).float().mean() == pytest.approx(0.3, abs=0.01)
    assert dropped[:-1].mean() == pytest.approx(1, abs=0.01)
    assert not dropped[-1].any()
    assert Dropout(0.3).eval()(torch.ones(1000, 1), mask)[:, 0].equal(mask)


def test_a_shift_may_be_longer_than_the_rows():
    moved = shifted(torch.tensor([1.0, 2.0]), range(-3, 4))
    assert [rows.tolist() for rows in moved] == [[0, 0], [0, 0], [0, 1], [1, 2], [2, 0], [0, 0], [0, 0]]


def test_group_means_and_their_gradient():
    rows = torch.tensor([[1.0], [5.0], [3.0]], dtype=torch.float64, requires_grad=True)
    groups, sizes = torch.tensor([0, 1, 0]), torch.tensor([2.0, 1.0])
    assert group_means(rows, groups, sizes).tolist() == [[2], [5]]
    assert torch.autograd.gradcheck(lambda rows: group_means(rows, groups, sizes), rows)
