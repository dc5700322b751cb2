"""Dispatch by device. A tensor on `meta` has no values, so any attempt to copy one to the CPU's kernels raises."""

import numpy as np
import pytest
import torch

from segcrf.compat import CRF
from segcrf.crf import Lattice, SpanCRF
from segcrf.crf.backends import BACKENDS, Backend


@pytest.fixture
def served(monkeypatch):
    """Register kernels for `meta`. The list fills with each query's name and the tensors that it was given."""
    calls = []

    class Meta(Backend):
        def answer(self, name):
            calls.append((name, self.tensors))
            return sum(tensor.sum() for tensor in self.tensors).expand(len(self.sequences))

        def log_likelihood(self, path, divisor=None):
            return self.answer("log_likelihood")

        def log_partition(self):
            return self.answer("log_partition")

        def span_loss(self, codec, spans, unknown=None):
            return self.answer("span_loss")

        def best_path(self):
            self.answer("best_path")
            return np.tile([1, 2], (self.sequences.max(), 1))

    monkeypatch.setitem(BACKENDS, "meta", Meta)
    return calls


def lattice_on(device):
    scores = torch.zeros(1, 2, 1, 3, device=device, requires_grad=True)
    return Lattice(scores, torch.zeros(3, 3, device=device))


def test_a_devices_kernels_get_the_callers_own_tensors(served):
    lattice = lattice_on("meta")
    assert lattice.best() == [[(0, 1, 2), (1, 2, 2)]]
    (lattice.log_partition() + lattice.log_prob([[(0, 1, 0), (1, 2, 0)]])).sum().backward()
    assert [name for name, _ in served] == ["best_path", "log_partition", "log_likelihood"]
    assert all(tensors[0] is lattice.scores and tensors[1] is lattice.transitions for _, tensors in served)
    assert lattice.scores.grad.is_meta


def test_both_layers_dispatch(served):
    tags, spans = CRF(3, batch_first=True).to("meta"), SpanCRF(3, ["A"]).to("meta")
    states = torch.zeros(1, 2, 3, device="meta")
    assert tags.decode(states) == [[2, 2]]
    (tags(states, torch.tensor([[0, 1]]), reduction="none") + spans.loss(states, None, [[(0, 1, "A")]])).backward()
    assert [name for name, _ in served] == ["best_path", "log_likelihood", "span_loss"]
    assert all(parameter.grad.is_meta for parameter in (*tags.parameters(), *spans.parameters()))


def test_kernels_for_one_device_leave_the_others_alone(served):
    assert lattice_on("cpu").log_partition().item() == pytest.approx(2 * np.log(3))
    assert served == []


def test_a_device_with_no_kernels_is_copied_to_the_cpus():
    with pytest.raises(NotImplementedError, match="Cannot copy out of meta"):
        lattice_on("meta").log_partition()
