"""The layers inside PyTorch's machinery: the compiler, threads, worker processes and other devices."""

import copy

import pytest
import torch
from torch import nn
from torch.utils.data import DataLoader

from segcrf.compat import CRF
from segcrf.crf import Lattice, SpanCRF, pool_words


class EveryLayer(nn.Module):
    def __init__(self, head="pyramid"):
        super().__init__()
        torch.manual_seed(0)
        self.encoder, self.spans, self.tags = nn.Linear(6, 6), SpanCRF(6, ["A"], head), CRF(6, batch_first=True)

    def forward(self, inputs):
        hidden = self.encoder(inputs)
        words, mask = pool_words(hidden, [[None, 0, 0, 1, 2], [0, 1, None, None, None]], "mean")
        tags = torch.tensor([[-100, 1, -100, 0, 5], [2, 2, 3, -100, -100]], device=inputs.device)
        lattice = self.spans(words, mask)
        loss = self.spans.loss(words, mask, [[(0, 2, "A")], []]) - self.tags(hidden, tags, tags != -100)
        loss = loss - lattice.log_prob(lattice.best()).sum() + lattice.constrain(lattice.scores < 9).log_partition()[0]
        spans = [[span[:3] for span in item] for item in self.spans.decode(words, mask)]
        return loss, lattice.marginals().detach(), (spans, self.tags.decode(hidden))


def assert_same_step(model, other, call, device="cpu"):
    inputs = torch.randn(2, 5, 6)
    *expected, paths = model(inputs)
    *found, other_paths = call(inputs.to(device))
    assert other_paths == paths
    assert all(tensor.device.type == device for tensor in found)
    expected += torch.autograd.grad(expected[0], list(model.parameters()))
    found += torch.autograd.grad(found[0], list(other.parameters()))
    torch.testing.assert_close(found, expected, check_device=False, rtol=1e-4, atol=1e-4)


def test_torch_compile():
    model = EveryLayer()
    assert_same_step(model, model, torch.compile(model, backend="aot_eager"))


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")
@pytest.mark.parametrize("head", ["low-rank", "full-rank", "pyramid"])
def test_tensors_on_a_gpu(head):
    model = EveryLayer(head)
    moved = copy.deepcopy(model).cuda()
    assert_same_step(model, moved, moved, "cuda")


def partition_of_a_large_batch(seeds):
    scores = torch.randn(16, 500, 2, 17, generator=torch.Generator().manual_seed(seeds[0]))
    return Lattice(scores, torch.zeros(17, 17)).log_partition().tolist()


@pytest.fixture
def three_threads():
    before = torch.get_num_threads()
    torch.set_num_threads(3)
    yield
    torch.set_num_threads(before)


@pytest.mark.usefixtures("three_threads")
def test_forked_workers_run_after_threads_have_and_torch_keeps_its_count():
    expected = [partition_of_a_large_batch([seed]) for seed in range(2)]
    assert torch.get_num_threads() == 3
    options = {"num_workers": 1, "multiprocessing_context": "fork", "timeout": 120}
    assert list(DataLoader(range(2), collate_fn=partition_of_a_large_batch, **options)) == expected


@pytest.mark.usefixtures("three_threads")
def test_no_query_depends_on_the_number_of_threads():
    torch.manual_seed(0)
    lengths = torch.randint(0, 400, [12])
    lattice = Lattice(torch.randn(12, 400, 2, 17), torch.randn(17, 17), lengths, start=torch.randn(12, 17))
    layer, words, mask = SpanCRF(1, list("ABCDEF")), torch.randn(12, 400, 1) * 5, torch.arange(400) < lengths[:, None]

    def results():
        samples = lattice.sample(2, torch.Generator().manual_seed(0))
        spans = [layer.decode(words, mask, threshold) for threshold in (None, 0.05)]
        return lattice.entropy().tolist(), lattice.top_k(2), samples, spans

    shared = results()
    torch.set_num_threads(1)
    assert results() == shared
