"""The best path, the k best, and random ones. Each is traced from the end, through the tables of a forward pass."""

import math

import numpy as np

from segcrf.errors import SegcrfError
from segcrf.jit import compiled
from segcrf.kernels import logspace
from segcrf.kernels.potentials import (
    FloatArray,
    IntArray,
    Place,
    Potentials,
    Tables,
    allocate,
    locate,
    stage_shared,
)
from segcrf.kernels.subroutine import subroutine
from segcrf.kernels.threads import share_out


def best_path(potentials: Potentials, sequences: IntArray, threads: int = 1) -> IntArray:
    """Find each sequence's best path, by Viterbi. Ties go to the lowest state, then the shortest segment."""
    path = np.zeros((len(potentials.scores), 2), np.int64)
    totals = np.zeros(len(sequences))

    def run(low: int, high: int) -> None:
        _viterbi(potentials, sequences, low, high, allocate(potentials, sequences), path, totals)

    share_out(run, potentials, sequences, threads)
    require_paths(totals)
    return path


def require_paths(totals: FloatArray) -> None:
    """Refuse a batch unless each sequence's log-partition, or best score, is finite."""
    if not math.isfinite(totals.sum()):
        for item, total in enumerate(totals):
            if total == -np.inf:
                raise SegcrfError(f"Item {item} has no legal path: every segmentation has a score of -inf.")
            if not math.isfinite(total):
                raise SegcrfError(f"Item {item} has a score that is NaN or +inf. Only -inf may be used, to forbid.")


@compiled
def _viterbi(
    potentials: Potentials, sequences: IntArray, low: int, high: int, tables: Tables, path: IntArray, totals: FloatArray
) -> None:
    stage_shared(potentials.transitions, tables)
    for item in range(low, high):
        place = locate(potentials, sequences, item)
        if place.length > 0:
            totals[item] = logspace.forward(potentials, place, tables, False)
            if math.isfinite(totals[item]):
                trace(potentials, place, tables.entered, tables.ended, place.length, 0, path)


@subroutine
def trace(
    potentials: Potentials, place: Place, entered: FloatArray, ended: FloatArray, t: int, following: int, path: IntArray
) -> None:
    """Write the best path up to position t, given the state that follows there.

    The forward pass keeps only maxima, which vectorise; their arguments are found again here, along one path alone.
    """
    scores, transitions, _, end = potentials
    _, max_length, states = scores.shape
    while t > 0:
        row = place.first + t
        matrix = row if len(transitions) > 1 else 0
        state, peak = 0, -np.inf
        for i in range(states):
            score = ended[t, i] + (end[place.end, i] if t == place.length else transitions[matrix, i, following])
            if score > peak:
                state, peak = i, score
        length, peak = 1, -np.inf
        for d in range(min(max_length, t)):
            score = entered[t - d - 1, state] + scores[row - d - 1, d, state]
            if score > peak:
                length, peak = d + 1, score
        path[row - length, 0], path[row - length, 1] = length, state
        t, following = t - length, state
