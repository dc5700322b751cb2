"""The PyTorch layers on a GPU, against pytorch-crf and, if it is installed, flash-semicrf; and tagging there."""

import time
from collections.abc import Callable
from importlib.metadata import version
from importlib.resources import files
from importlib.util import find_spec
from pathlib import Path
from statistics import geometric_mean, median
from typing import Any

import torch
import torchcrf

import segcrf
from benchmarks.harness import Benchmark, Record, table_of
from benchmarks.harness.processes import in_turns
from benchmarks.layers import CHAIN_SHAPES, LOSS, ROUND_SECONDS, ROUNDS, SEMI_MARKOV_SHAPE
from segcrf.compat import CRF
from segcrf.crf import Lattice, gpu

DEVICE = "cuda"
SEMI_MARKOV_SHAPES = [SEMI_MARKOV_SHAPE, (32, 128, 8, 17), (8, 512, 16, 17), (1, 10_000, 10, 17)]


def seconds_a_call(work: Callable[[], object]) -> float:
    """By the wall clock, until the device has finished too. Calls queue up, as the steps of training do."""
    torch.cuda.synchronize()
    calls, start = 0, time.perf_counter()
    while time.perf_counter() - start < ROUND_SECONDS:
        work()
        calls += 1
    torch.cuda.synchronize()
    return (time.perf_counter() - start) / calls


def race(work: str, shape: object, peer: str, theirs: Callable[[], Any], ours: Callable[[], Any]) -> Record:
    """Check that the two agree, which also compiles them, then time them."""
    torch.testing.assert_close(ours(), theirs(), rtol=1e-3, atol=1e-2, check_dtype=False)
    peer_time, our_time = in_turns(ROUNDS, median, lambda: seconds_a_call(theirs), lambda: seconds_a_call(ours))
    return {"work": work, "shape": str(shape), "peer": peer, "peer_ms": 1000 * peer_time, "ms": 1000 * our_time}


def race_chain(shape: tuple[int, int, int], work: str) -> Record:
    batch, tokens, labels = shape
    theirs, ours = torchcrf.CRF(labels, batch_first=True).to(DEVICE), CRF(labels, batch_first=True).to(DEVICE)
    # Sums of these are exact in float32, so rounding cannot make pytorch-crf miss the best path.
    for parameter in theirs.parameters():
        parameter.data = (parameter.data * 4096).round() / 4096
    ours.load_state_dict(theirs.state_dict())
    emissions = ((torch.randn(shape, device=DEVICE) * 4096).round() / 4096).requires_grad_()
    tags = torch.randint(labels, (batch, tokens), device=DEVICE)
    mask = torch.ones_like(tags, dtype=torch.bool)

    def train(crf: torch.nn.Module) -> torch.Tensor:
        crf.zero_grad()
        emissions.grad = None
        loss = -crf(emissions, tags, mask)
        loss.backward()
        return loss

    @torch.no_grad()
    def decode(crf: Any) -> list[list[int]]:
        return crf.decode(emissions, mask)

    step = train if work == LOSS else decode
    return race(work, shape, "pytorch-crf", lambda: step(theirs), lambda: step(ours))


def race_semi_markov(shape: tuple[int, int, int, int]) -> Record:
    """flash-semicrf scores a segment as a difference of running sums, plus a bias for its length.

    Both start from those, so segcrf's time includes writing out each segment's score.
    """
    from flash_semicrf import semi_crf_streaming_forward

    batch, tokens, max_length, labels = shape
    sums = torch.nn.functional.pad(torch.randn(batch, tokens, labels, device=DEVICE).cumsum(1), (0, 0, 1, 0))
    transitions, biases = torch.randn(labels, labels, device=DEVICE), torch.randn(max_length, labels, device=DEVICE)
    inputs = [each.requires_grad_() for each in (sums, transitions, biases)]
    lengths = torch.full([batch], tokens, device=DEVICE)

    def differentiated(totals: torch.Tensor) -> torch.Tensor:
        torch.autograd.grad(totals.sum(), inputs)
        return totals

    def theirs() -> torch.Tensor:
        return differentiated(semi_crf_streaming_forward(*inputs, lengths, max_length))

    def ours() -> torch.Tensor:
        ends = torch.nn.functional.pad(sums[:, 1:], (0, 0, 0, max_length - 1)).unfold(1, max_length, 1).mT
        scores = ends - sums[:, :-1, None] + biases
        # The peer sums over a label before the first segment.
        return differentiated(Lattice(scores, transitions, lengths, start=transitions.logsumexp(0)).log_partition())

    return race("Semi-Markov partition and backward", shape, "flash-semicrf", theirs, ours)


def race_tagging(model: Path) -> Record:
    documents = list(segcrf.read(str(files("segcrf") / "sample" / "sentences.conll")))

    def tagging(device: str) -> Callable[[], list[list[tuple[int, int]]]]:
        tagger = segcrf.load(model, device=device)
        return lambda: [[span[:2] for span in spans] for spans in tagger.tag_many(documents)]

    tokens = sum(len(document.tokens) for document in documents)
    return race(f"Tagging with {model.name}", f"{tokens:,} tokens", "One CPU thread", tagging("cpu"), tagging(DEVICE))


def measure(model: Path | None) -> Record:
    if not (torch.cuda.is_available() and gpu.is_on_gpu(torch.zeros(1, device=DEVICE))):
        raise segcrf.SegcrfError("This needs a CUDA device, with a build of torch for it and Triton.")
    torch.manual_seed(0)
    races = [race_chain(shape, work) for work in (LOSS, "Decode") for shape in CHAIN_SHAPES]
    packages = ["torch", "triton", "pytorch-crf"]
    if find_spec("flash_semicrf"):
        races += map(race_semi_markov, SEMI_MARKOV_SHAPES)
        packages.append("flash-semicrf")
    if model:
        races.append(race_tagging(model))
    versions = ", ".join(f"{name} {version(name)}" for name in packages)
    return {"gpu": torch.cuda.get_device_name(), "versions": versions, "races": races}


def draw(record: Record) -> str:
    races = [each | {"ratio": each["peer_ms"] / each["ms"]} for each in record["races"]]
    times = {"Peer, ms": "{peer_ms:.2f}", "segcrf, ms": "{ms:.2f}", "Ratio": "{ratio:,.1f}×"}
    mean = geometric_mean(each["ratio"] for each in races if each["work"] == LOSS)
    parts = (
        table_of(races, {"Work": "{work}", "Shape": "{shape}", "Peer": "{peer}"} | times),
        f"The geometric mean for loss and backward is {mean:.0f}×.",
        f"The GPU was {record['gpu']}, and the versions were {record['versions']}.",
    )
    return "\n\n".join(parts)


FLAGS = {"--transformer": {"type": Path, "metavar": "MODEL", "help": "also time tagging; needs onnxruntime-gpu"}}
BENCHMARK = Benchmark.timing(__doc__, "gpu", measure, draw, FLAGS)

if __name__ == "__main__":
    BENCHMARK.main()
