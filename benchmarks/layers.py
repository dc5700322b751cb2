"""The PyTorch layers against pytorch-crf and torch-struct, on one thread in float32, and their growth with length."""

import time
from collections.abc import Callable
from copy import deepcopy
from importlib.metadata import version
from statistics import geometric_mean, median
from typing import Any, NamedTuple

import psutil
import torch
import torch_struct
import torchcrf

from benchmarks.harness import Benchmark, Record, Results, Timing, table_of
from benchmarks.harness.pages import HEADLINE_PROCESSOR, by_processor
from benchmarks.harness.processes import MEGABYTE, in_new_process, in_turns, peak_megabytes
from segcrf.compat import CRF
from segcrf.crf import Lattice
from segcrf.lattice import LabelCodec

CHAIN_SHAPES = [(32, 30, 9), (32, 128, 17), (32, 30, 45), (8, 512, 17)]
SEMI_MARKOV_SHAPE = (10, 30, 10, 5)
GROWTH_SHAPES = [(1, 10_000, 10, 17), (1, 100_000, 10, 17)]
ROUNDS = 7
ROUND_SECONDS = 0.1
LOSS = "Loss and backward"
MASK = -10_000.0


def seconds_a_call(work: Callable[[], object]) -> float:
    calls, start = 0, time.process_time()
    while (elapsed := time.process_time() - start) < ROUND_SECONDS:
        work()
        calls += 1
    return elapsed / calls


def check(found: object, expected: object) -> None:
    torch.testing.assert_close(found, expected, rtol=1e-4, atol=1e-3, check_dtype=False)


def race(work: str, shape: tuple[int, ...], peer: str, theirs: Callable[[], Any], ours: Callable[[], Any]) -> Record:
    peer_time, our_time = in_turns(ROUNDS, median, lambda: seconds_a_call(theirs), lambda: seconds_a_call(ours))
    return {"work": work, "shape": shape, "peer": peer, "peer_ms": 1000 * peer_time, "ms": 1000 * our_time}


class Chain(NamedTuple):
    """pytorch-crf's layer, and a batch for it."""

    crf: torchcrf.CRF
    emissions: torch.Tensor
    tags: torch.Tensor


def plain_chain(shape: tuple[int, int, int]) -> Chain:
    return Chain(torchcrf.CRF(shape[2], batch_first=True), torch.randn(shape), torch.randint(shape[2], shape[:2]))


@torch.no_grad()
def masked_chain(shape: tuple[int, int, int]) -> Chain:
    """Mask what BIOES forbids, and a fifth of the emissions but for O's. The gold tags are legal."""
    crf, emissions, _ = plain_chain(shape)
    codec = LabelCodec([str(label) for label in range(shape[2] // 4)])
    crf.transitions[~codec.allowed_transitions] = MASK
    crf.start_transitions[~codec.allowed_start] = MASK
    crf.end_transitions[~codec.allowed_end] = MASK
    emissions[:, :, 1:][torch.rand(shape)[:, :, 1:] < 0.2] = MASK
    tags = crf.decode(emissions + torch.randn(shape), torch.ones(shape[:2], dtype=torch.bool))
    return Chain(crf, emissions, torch.tensor(tags))


def cornered_chain(shape: tuple[int, int, int]) -> Chain:
    """Masks that contradict each other, so that every path takes one: the first tag must be an illegal start."""
    chain = masked_chain(shape)
    chain.emissions[:, 0] = torch.where(chain.crf.start_transitions == MASK, 0, MASK)
    return chain


def loss_and_backward(crf: Any, emissions: torch.Tensor, tags: torch.Tensor, mask: torch.Tensor) -> torch.Tensor:
    loss = -crf(emissions, tags, mask)
    loss.backward()
    return loss


@torch.no_grad()
def decode(crf: Any, emissions: torch.Tensor, tags: torch.Tensor, mask: torch.Tensor) -> list[list[int]]:
    return crf.decode(emissions, mask)


def race_chain(work: str, step: Callable[..., Any], chain: Chain) -> Record:
    """Check against pytorch-crf in float64, since in float32 it can miss the best path. Then time it in float32."""
    theirs, emissions, tags = chain
    ours = CRF(theirs.num_tags, batch_first=True)
    ours.load_state_dict(theirs.state_dict())
    batch = emissions.requires_grad_(), tags, torch.ones_like(tags, dtype=torch.bool)
    check(step(ours, *batch), step(deepcopy(theirs).double(), emissions.double(), *batch[1:]))
    return race(work, tuple(emissions.shape), "pytorch-crf", lambda: step(theirs, *batch), lambda: step(ours, *batch))


def semi_markov_inputs(shape: tuple[int, ...]) -> tuple[torch.Tensor, torch.Tensor]:
    return torch.randn(shape, requires_grad=True), torch.randn(shape[-1], shape[-1], requires_grad=True)


def partition_and_gradient(scores: torch.Tensor, transitions: torch.Tensor, **edges: torch.Tensor) -> torch.Tensor:
    totals = Lattice(scores, transitions, **edges).log_partition()
    torch.autograd.grad(totals.sum(), [scores, transitions])
    return totals


def race_semi_markov(shape: tuple[int, int, int, int]) -> Record:
    """torch-struct takes [B, T, L + 1, label, previous label], and sums over a label before the first segment."""
    scores, transitions = semi_markov_inputs(shape)
    start = transitions.detach().logsumexp(0)
    edges = torch.nn.functional.pad(scores[..., None] + transitions.T, (0, 0, 0, 0, 1, 0)).detach().requires_grad_()

    def theirs() -> torch.Tensor:
        totals = torch_struct.SemiMarkov(torch_struct.LogSemiring).sum(edges)
        torch.autograd.grad(totals.sum(), edges)
        return totals

    def ours() -> torch.Tensor:
        return partition_and_gradient(scores, transitions, start=start)

    check(ours(), theirs())
    return race("Semi-Markov partition and backward", shape, "torch-struct", theirs, ours)


def measure_growth(shape: tuple[int, ...]) -> Record:
    """Run in a fresh process, so that the peak of resident memory is this work's own."""
    torch.manual_seed(0)
    partition_and_gradient(*semi_markov_inputs((1, 5, *shape[2:])))
    scores, transitions = semi_markov_inputs(shape)
    before = psutil.Process().memory_info().rss
    partition_and_gradient(scores, transitions)
    extra = peak_megabytes() * MEGABYTE - before
    seconds = median(seconds_a_call(lambda: partition_and_gradient(scores, transitions)) for _ in range(ROUNDS))
    return {"shape": shape, "ms": 1000 * seconds, "megabytes": extra / MEGABYTE, "times_scores": extra / scores.nbytes}


def measure() -> Record:
    torch.set_num_threads(1)
    torch.manual_seed(0)
    return {
        "versions": ", ".join(f"{name} {version(name)}" for name in ("torch", "numba", "pytorch-crf", "torch-struct")),
        "races": [
            *(race_chain(LOSS, loss_and_backward, plain_chain(shape)) for shape in CHAIN_SHAPES),
            *(race_chain("The same with masks", loss_and_backward, masked_chain(shape)) for shape in CHAIN_SHAPES),
            race_chain("The same in log space", loss_and_backward, cornered_chain(CHAIN_SHAPES[1])),
            *(race_chain("Decode", decode, plain_chain(shape)) for shape in CHAIN_SHAPES),
            race_chain("Decode with masks", decode, masked_chain(CHAIN_SHAPES[1])),
            race_semi_markov(SEMI_MARKOV_SHAPE),
        ],
        "growth": [in_new_process(measure_growth, shape) for shape in GROWTH_SHAPES],
    }


def loss_ratios(record: Record) -> list[float]:
    return [race["peer_ms"] / race["ms"] for race in record["races"] if race["work"] == LOSS]


def draw(record: Record) -> str:
    races = [race | {"shape": tuple(race["shape"]), "ratio": race["peer_ms"] / race["ms"]} for race in record["races"]]
    speed = {"Peer": "{peer}", "Peer, ms": "{peer_ms:.1f}", "segcrf, ms": "{ms:.2f}", "Ratio": "{ratio:,.0f}×"}
    growth = [each | {"shape": tuple(each["shape"])} for each in record["growth"]]
    memory = {"Peak extra memory, MB": "{megabytes:.0f}", "Over the scores' size": "{times_scores:.1f}×"}
    parts = (
        table_of(races, {"Work": "{work}", "Shape": "{shape}"} | speed),
        f"The geometric mean for loss and backward is {geometric_mean(loss_ratios(record)):.0f}×.",
        table_of(growth, {"Shape": "{shape}", "Partition and backward, ms": "{ms:.0f}"} | memory),
        f"The versions were {record['versions']}.",
    )
    return "\n\n".join(parts)


def tables(results: Results) -> dict[str, str]:
    timings, headline = results.timings("layers"), ""
    if ratios := HEADLINE_PROCESSOR in timings and loss_ratios(timings[HEADLINE_PROCESSOR]):
        gain = f"{min(ratios):.0f} to {max(ratios):.0f} times as fast as pytorch-crf's"
        headline = f"As a PyTorch layer on the same processor, the loss and its backward pass are {gain}."
    return {"layers": by_processor(timings, draw), "headline-layers": headline}


BENCHMARK = Benchmark(__doc__, lambda runner: [Timing("layers", measure)], tables)

if __name__ == "__main__":
    BENCHMARK.main()
