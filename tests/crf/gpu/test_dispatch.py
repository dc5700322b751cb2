"""What reaches the GPU's kernels, and that the loss never waits for them.

A tensor on `meta` stands in for one on a GPU. It has no values, so whatever would read them on the host raises.
"""

import inspect
import json
import os
import subprocess
import sys
from collections import defaultdict
from pathlib import Path

import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode

from segcrf import SegcrfError
from segcrf.compat import CRF
from segcrf.crf import Lattice, SpanCRF, gpu
from segcrf.network.transfer import moved
from tests.crf.gpu.steps import STEPS

needs_cuda = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")
each_step = pytest.mark.parametrize("name", STEPS)


@pytest.fixture
def launched(monkeypatch):
    """Send `meta` to kernels that only add their names to this list."""
    from segcrf.crf.gpu import kernels

    names = []
    for name in "forward", "conclude", "backward":

        def launch(*arguments, name=name, **options):
            assert all(each.is_meta for each in arguments if isinstance(each, torch.Tensor))
            names.append(name)

        monkeypatch.setattr(kernels, name, defaultdict(lambda launch=launch: launch))
    monkeypatch.setattr(gpu, "is_on_gpu", lambda tensor: tensor.is_meta)
    return names


class Watch(TorchDispatchMode):
    """Lists the operations that compute on `meta`, and refuses a copy from the host that would wait."""

    def __init__(self):
        super().__init__()
        self.operations = []

    def __torch_dispatch__(self, operation, types, arguments=(), options=None):
        result = operation(*arguments, **options or {})
        if isinstance(result, torch.Tensor) and result.is_meta:
            if any(isinstance(each, torch.Tensor) and each.is_cpu and each.dim() for each in arguments):
                assert moved.__code__ in [frame.frame.f_code for frame in inspect.stack(0)], f"{operation} would wait"
            if not operation.is_view and "empty" not in operation.__name__:
                self.operations.append(operation)
        return result


@each_step
def test_a_step_reads_nothing_from_the_device_and_waits_for_no_copy(launched, name):
    step = STEPS[name]("meta")
    with Watch():
        step().backward()
    assert launched.count("forward") == launched.count("backward") > 0


def test_the_watch_sees_a_copy_that_waits():
    with pytest.raises(AssertionError, match="would wait"), Watch():
        torch.zeros(2).to("meta")


def test_a_chains_likelihood_and_gradients_take_five_launches(launched):
    crf, emissions = CRF(3, batch_first=True).to("meta"), torch.empty(2, 4, 3, device="meta", requires_grad=True)
    tags, upstream = torch.empty(2, 4, dtype=torch.int64, device="meta"), torch.empty((), device="meta")
    mask = tags != -100
    with Watch() as watch:
        torch.autograd.grad(crf(emissions, tags, mask, "token_mean"), [emissions, *crf.parameters()], upstream)
    assert len(launched) + len(watch.operations) == 5


def test_what_the_host_can_see_is_refused_at_once(launched):
    scores, transitions = torch.empty(2, 3, 1, 4, device="meta"), torch.empty(4, 4, device="meta")
    lengths, layer = torch.tensor([3, 3], device="meta"), SpanCRF(4, ["A"]).to("meta")
    for message, call in {
        "integers from 0 to T": lambda: Lattice(scores, transitions, torch.tensor([3, 4])),
        "label outside": lambda: Lattice(scores, transitions, lengths).log_prob([[(0, 1, 4)], []]),
        "ends after": lambda: Lattice(scores, transitions, lengths).log_prob([[(t, t + 1, 0) for t in range(4)], []]),
        "has a hole": lambda: layer.loss(scores[:, :, 0], torch.tensor([[1, 0, 1]] * 2), [[], []]),
        "not a range": lambda: layer.loss(scores[:, :, 0], scores[:, :, 0, 0] > 0, [[(2, 4, "A")], []]),
        "expected integers": lambda: CRF(4).to("meta")(scores[:, :, 0], scores[:, :, 0, 0]),
    }.items():
        with pytest.raises(SegcrfError, match=message):
            call()
    assert launched == []


def lattice_on_meta(max_length=1, labels=3, dtype=torch.float32):
    scores = torch.empty(1, 2, max_length, labels, device="meta", dtype=dtype)
    return Lattice(scores, torch.empty(labels, labels, device="meta"))


@pytest.mark.parametrize(
    "query",
    [
        lambda: lattice_on_meta(dtype=torch.float64).log_partition(),
        lambda: lattice_on_meta(labels=129).log_partition(),
        lambda: lattice_on_meta(65, 128).log_partition(),
        lambda: lattice_on_meta().marginals(),
        lambda: Lattice(lattice_on_meta().scores, torch.zeros(3, 3)).log_partition(),
        lambda: SpanCRF(3, ["A"], nested=True).to("meta").loss(torch.empty(1, 2, 3, device="meta"), None, [[]]),
    ],
    ids=["float64", "many states", "a large window", "another query", "two devices", "nested"],
)
def test_the_rest_is_copied_to_the_cpus_kernels(launched, query):
    with pytest.raises(NotImplementedError, match="Cannot copy out of meta"):
        query()
    assert launched == []


def test_a_gpu_without_a_working_triton_uses_the_cpus_kernels(monkeypatch):
    def fail():
        raise RuntimeError("Failed to find C compiler")

    has_triton = gpu._has_triton.__wrapped__
    monkeypatch.setattr(torch.cuda, "get_device_capability", lambda device: (8, 0))
    monkeypatch.setattr("triton.runtime.driver", type("Driver", (), {"active": property(lambda self: fail())})())
    with pytest.warns(UserWarning, match="runs on the CPU: Failed to find C compiler"):
        assert not has_triton(0)
    monkeypatch.setattr(gpu, "find_spec", lambda name: None)
    assert not has_triton(0)


def test_the_kernels_compile_for_ampere_and_hopper(tmp_path):
    environment = os.environ | {"TRITON_INTERPRET": "0", "TRITON_CACHE_DIR": str(tmp_path)}
    command = [sys.executable, "-m", "tests.crf.gpu.compiling", "80", "90"]
    done = subprocess.run(command, env=environment, cwd=Path(__file__).parents[3], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    kernels = list(map(json.loads, done.stdout.splitlines()))
    names = "forward", "conclude", "backward", "trace"
    expected = {(name, target) for name in names for target in ("sm_80", "sm_90")}
    assert {(each["name"], each["target"].rstrip("a")) for each in kernels} == expected
    assert all(each["code"] > 0 and each["shared"] <= 48 * 1024 for each in kernels)


@needs_cuda
@each_step
def test_on_a_gpu_a_step_does_not_synchronise(name):
    step = STEPS[name]("cuda")
    step().backward()  # Compiling may.
    torch.cuda.set_sync_debug_mode("error")
    try:
        loss = step()
        loss.backward()
    finally:
        torch.cuda.set_sync_debug_mode("default")
    assert loss.is_cuda
    assert loss.isfinite()


@needs_cuda
@pytest.mark.parametrize(
    ("shape", "varying"),
    [((32, 128, 1, 17), False), ((300, 30, 1, 45), True), ((2, 40, 64, 128), False), ((2, 20_000, 10, 9), False)],
    ids=str,
)
def test_on_a_gpu_large_lattices_repeat_exactly_and_agree_with_the_cpu(shape, varying):
    batch, tokens, _, labels = shape
    tensors = torch.randn(shape), torch.randn((batch, tokens) * varying + (labels, labels))
    tensors[1][..., 0, 1] = -1e4
    lengths = torch.randint(tokens // 2, tokens + 1, [batch])

    def results(device):
        inputs = [each.to(device, copy=True).requires_grad_() for each in tensors]
        lattice = Lattice(*inputs, lengths.to(device))
        best = lattice.best()
        values = lattice.log_partition(), lattice.log_prob(best)
        return best, [values, *(torch.autograd.grad(each.mean(), inputs) for each in values)]

    (best, expected), (found_best, found) = results("cpu"), results("cuda")
    assert found_best == best
    torch.testing.assert_close(found, expected, check_device=False, rtol=1e-4, atol=1e-3)
    torch.testing.assert_close(results("cuda")[1], found, rtol=0, atol=0)
