"""The k best paths, at the cost of one Viterbi pass and k tracebacks.

Trace any path from its end, and it is the best path but for some detours: places where it takes a segment other than
the best one. The Viterbi tables give each detour's exact cost. So the next best path is always a path already found,
with one more detour to the left of its others.
"""

import heapq
from typing import NamedTuple

import numpy as np

from segcrf.errors import SegcrfError
from segcrf.lattice import viterbi
from segcrf.lattice.potentials import FloatArray, IntArray, Potentials, allocate, locate, require_paths
from segcrf.support.jit import kernel


class _Detour(NamedTuple):
    """A path found earlier, but with this segment, and the best path to the left of it."""

    cost: float
    parent: int
    row: int
    length: int
    state: int


def best_paths(potentials: Potentials, sequences: IntArray, k: int) -> list[tuple[float, IntArray]]:
    """Find up to k legal paths through all the sequences together: each with its score, best first."""
    if k < 1:
        raise SegcrfError(f"The number of alternatives must be at least 1, not {k}.")
    rows, max_length, states = potentials.scores.shape
    entered, ended = np.empty((rows + 1, states)), np.empty((rows + 1, states))
    path, totals = np.zeros((rows, 2), np.int64), np.zeros(len(sequences))
    tables = allocate(potentials, sequences)
    for item, (first, last) in enumerate(sequences.tolist()):  # Sequences share the tables, so keep a copy of each's.
        viterbi.decode(potentials, sequences, np.array([item]), tables, totals, path)
        entered[first:last] = tables.entered[: last - first, :states]
        ended[first + 1 : last + 1] = tables.ended[1 : last - first + 1, :states]
    require_paths(totals)

    best = float(totals.sum())
    found: list[tuple[float, IntArray]] = [(best, path)]
    waiting: list[_Detour] = []
    cost, frontier = 0.0, rows
    while (wanted := k - len(found)) > 0:
        costs = np.full((frontier + 1, max_length, states), np.inf)
        _price(potentials, sequences, entered, path, costs)
        for end, d, state in zip(*_cheapest(costs, wanted), strict=True):
            heapq.heappush(waiting, _Detour(cost + costs[end, d, state], len(found) - 1, end - d - 1, d + 1, state))
        if not waiting:
            break
        cost, parent, frontier, length, state = heapq.heappop(waiting)
        path = found[parent][1].copy()
        item = int(np.searchsorted(sequences[:, 1], frontier, side="right"))
        path[sequences[item, 0] : frontier + length] = 0
        path[frontier] = length, state
        _complete(potentials, sequences, item, entered, ended, frontier, path)
        found.append((best - float(cost), path))
    return found


def _cheapest(costs: FloatArray, count: int) -> list[list[int]]:
    """The indices, axis by axis, of up to `count` of the lowest finite costs."""
    flat = costs.ravel()
    places = np.argpartition(flat, count)[:count] if count < len(flat) else np.arange(len(flat))
    return [axis.tolist() for axis in np.unravel_index(places[flat[places] < np.inf], costs.shape)]


@kernel
def _complete(
    potentials: Potentials,
    sequences: IntArray,
    item: int,
    entered: FloatArray,
    ended: FloatArray,
    row: int,
    path: IntArray,
) -> None:
    """Write the best path from the start of a sequence up to the segment at `row`."""
    site = locate(potentials, sequences, item)
    viterbi.trace(potentials, site, entered[site.first :], ended[site.first :], row - site.first, path)


@kernel
def _price(potentials: Potentials, sequences: IntArray, entered: FloatArray, path: IntArray, costs: FloatArray) -> None:
    """Fill `costs` [rows, L, C]: the score lost by putting a segment in place of the path's that ends at that row."""
    scores, transitions, _, closing = potentials
    for item in range(len(sequences)):
        site = locate(potentials, sequences, item)
        last = site.first + site.length
        for row in range(site.first, last):
            length, state = path[row, 0], path[row, 1]
            end = row + length
            if length == 0 or end >= len(costs):
                continue
            onward = closing[site.end] if end == last else transitions[end % len(transitions), :, path[end, 1]]
            taken = entered[row, state] + scores[row, length - 1, state] + onward[state]
            for d in range(min(scores.shape[1], end - site.first)):
                for c in range(scores.shape[2]):
                    other = entered[end - d - 1, c] + scores[end - d - 1, d, c] + onward[c]
                    costs[end, d, c] = max(taken - other, 0.0)
            costs[end, length - 1, state] = np.inf
