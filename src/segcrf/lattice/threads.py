"""Spreading a batch over threads. Each sequence writes only its own results, so they never depend on the split."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np

from segcrf.lattice.potentials import FloatArray, IntArray, Potentials, allocate, require_paths

# Multiply-adds that take about as long as starting a thread, several times over.
_WORK_FOR_A_THREAD = 1_000_000


def share_out(run: Callable[[int, int], None], potentials: Potentials, sequences: IntArray, threads: int) -> None:
    """Call `run(low, high)` on ranges of the sequences with about equal numbers of rows, on up to `threads` threads.

    The threads last for this call alone: a pool that was kept would be dead in a forked child.
    """
    rows, max_length, states = potentials.scores.shape
    work = rows * states * (states + 8 * max_length)
    threads = min(threads, len(sequences), work // _WORK_FOR_A_THREAD)
    if threads <= 1:
        run(0, len(sequences))
        return
    done = np.cumsum(sequences[:, 1] - sequences[:, 0])
    cuts = [*np.searchsorted(done, done[-1] * np.arange(1, threads) / threads, side="right").tolist(), len(sequences)]
    with ThreadPoolExecutor(threads - 1) as pool:
        others = pool.map(run, cuts[:-1], cuts[1:])
        run(0, cuts[0])
        list(others)


def run_shared(
    kernel: Callable[..., None], potentials: Potentials, sequences: IntArray, threads: int, *arguments: Any
) -> FloatArray:
    """Share out a kernel that writes a total for each sequence in a range, and refuse a batch that lacks a path."""
    totals = np.zeros(len(sequences))

    def run(low: int, high: int) -> None:
        kernel(potentials, sequences, low, high, allocate(potentials, sequences), totals, *arguments)

    share_out(run, potentials, sequences, threads)
    require_paths(totals)
    return totals


def part_of(potentials: Potentials, sequences: IntArray, low: int, high: int) -> tuple[Potentials, IntArray]:
    """Some of the sequences, as a batch over the same rows."""
    if high - low == len(sequences):
        return potentials, sequences
    start, end = (edge if len(edge) == 1 else edge[low:high] for edge in potentials[2:])
    return Potentials(potentials.scores, potentials.transitions, start, end), sequences[low:high]
