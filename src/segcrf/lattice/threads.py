"""Spreading a batch over threads. Each sequence writes only its own results, so they never depend on the split."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

import numpy as np

from segcrf.lattice.potentials import FloatArray, IntArray, Potentials, allocate

Result = TypeVar("Result")

# Multiply-adds that take about as long as starting a thread, several times over.
_WORK_FOR_A_THREAD = 1_000_000


def share_out(
    run: Callable[[IntArray], Result], potentials: Potentials, sequences: IntArray, threads: int
) -> list[Result]:
    """Call `run(items)` on runs of the sequences' indices with about equal numbers of rows, on up to `threads` threads.

    The threads last for this call alone: a pool that was kept would be dead in a forked child.
    """
    rows, max_length, states = potentials.scores.shape
    work = rows * states * (states + 8 * max_length)
    threads = min(threads, len(sequences), work // _WORK_FOR_A_THREAD)
    items = np.arange(len(sequences))
    if threads <= 1:
        return [run(items)]
    done = np.cumsum(sequences[:, 1] - sequences[:, 0])
    first, *others = np.split(items, np.searchsorted(done, done[-1] * np.arange(1, threads) / threads, side="right"))
    with ThreadPoolExecutor(threads - 1) as pool:
        results = pool.map(run, others)
        return [run(first), *results]


def run_shared(
    kernel: Callable[..., None], potentials: Potentials, sequences: IntArray, threads: int, *arguments: Any
) -> FloatArray:
    """Share out a kernel that writes a total for each of the `items` that it is given, and return those: [B]."""
    totals = np.zeros(len(sequences))

    def run(items: IntArray) -> None:
        kernel(potentials, sequences, items, allocate(potentials, sequences), totals, *arguments)

    share_out(run, potentials, sequences, threads)
    return totals
