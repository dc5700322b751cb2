"""The mutual information that each merge of two clusters would lose, kept exact as words come and clusters merge.

Let n(c, d) count cluster c followed by cluster d, n(c) be the size of c in tokens, f(x) = x log x, and
g(a, b) = f(a + b) - f(a) - f(b). The mutual information of neighbours, times the number of pairs N, is

    sum f(n(c, d)) - 2 sum f(n(c)) + f(N)

so merging i and j loses

    own(i, j) - sum over c of [g(n(c, i), n(c, j)) + g(n(i, c), n(j, c))]

where own(i, j) depends on those two clusters alone. A count is in O(k) of the terms, and g is 0 wherever a count is.
So a word costs O(k) for each cluster that it touches in the text, not the O(k^2) logarithms of the usual update.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from segcrf.features.knowledge.bigrams import Integers, Neighbours
from segcrf.support.jit import compiled, inlined

EDGE, WAITING = 0, 1
"""Two slots that are contexts but never merge: the edge of a sentence, and all the words not yet admitted."""
FIRST_FREE = 2

_TABULATED = 1 << 20


class MergeLosses(NamedTuple):
    """Clusters in numbered slots.

    Attributes:
        counts: [2, slots, slots]; n(c, d) at `[0, c, d]` and again at `[1, d, c]`, so both directions are contiguous.
        sizes: [slots]; n(c), or 0 where the slot holds nothing that can merge.
        losses: The lower triangle, row by row; infinite unless both slots can merge.
        table: f(x) for small x.
    """

    counts: Integers
    sizes: Integers
    losses: NDArray[np.float64]
    table: NDArray[np.float64]


def empty_slots(slots: int) -> MergeLosses:
    """Start with every word waiting. Counts among the two fixed slots enter no loss, so they need no true start."""
    small = np.arange(_TABULATED)
    return MergeLosses(
        np.zeros((2, slots, slots), np.int64),
        np.zeros(slots, np.int64),
        np.full(slots * (slots - 1) // 2, np.inf),
        small * np.log(small.clip(1)),
    )


def cheapest_merge(state: MergeLosses) -> tuple[int, int]:
    """Give the two slots whose merge loses least, the larger cluster first."""
    place = int(state.losses.argmin())
    row = (1 + math.isqrt(1 + 8 * place)) // 2
    column = place - row * (row - 1) // 2
    return (row, column) if state.sizes[row] > state.sizes[column] else (column, row)


@compiled
def admit(
    state: MergeLosses, slot: int, word: int, slot_of: Integers, following: Neighbours, preceding: Neighbours
) -> None:
    """Take a word out of the waiting ones and make it the only member of an empty slot."""
    slot_of[word] = slot
    links = np.zeros((2, len(state.sizes)), np.int64)
    for side, neighbours in enumerate((following, preceding)):
        for place in range(neighbours.starts[word], neighbours.starts[word + 1]):
            links[side, slot_of[neighbours.words[place]]] += neighbours.counts[place]
    for other in range(len(state.sizes)):
        if state.sizes[other]:
            state.losses[_place(slot, other)] = 0
    state.sizes[slot] = links[0].sum()
    _move(state, WAITING, slot, links, slot)
    _add_own_terms(state, slot, 1)


@compiled
def merge(state: MergeLosses, kept: int, emptied: int) -> None:
    """Pour one cluster into another."""
    size, state.sizes[emptied] = state.sizes[emptied], 0
    for other in range(len(state.sizes)):
        if other != emptied:
            state.losses[_place(emptied, other)] = np.inf
    _add_own_terms(state, kept, -1)
    _move(state, emptied, kept, state.counts[:, emptied].copy(), emptied)
    state.sizes[kept] += size
    _add_own_terms(state, kept, 1)


@compiled
def _move(state: MergeLosses, source: int, target: int, links: Integers, inner: int) -> None:
    """Move some words' pairs. `links` is [2, slots], by the slot after and before; `inner` stands for themselves."""
    for other in range(links.shape[1]):
        for side in range(2):
            count = links[side, other]
            if count and other != inner:
                _add_pairs(state, side, source, other, -count)
                _add_pairs(state, side, target, other, count)
    if links[0, inner]:
        _add_pairs(state, 0, source, source, -links[0, inner])
        _add_pairs(state, 0, target, target, links[0, inner])


@inlined
def _add_pairs(state: MergeLosses, side: int, first: int, second: int, count: int) -> None:
    _add_to_context(state, state.counts[side, first], second, count)
    _add_to_context(state, state.counts[1 - side, second], first, count)


@compiled
def _add_to_context(state: MergeLosses, context: Integers, slot: int, count: int) -> None:
    """Change one cluster's count in a context, and with it the term g that it shares there with each other cluster."""
    losses, table = state.losses, state.table
    old, new = context[slot], context[slot] + count
    if state.sizes[slot]:
        alone = _f(table, new) - _f(table, old)
        for other in range(FIRST_FREE, len(context)):
            if context[other] and other != slot:
                together = _f(table, new + context[other]) - _f(table, old + context[other])
                losses[_place(slot, other)] -= together - alone
    context[slot] = new


@compiled
def _add_own_terms(state: MergeLosses, slot: int, sign: int) -> None:
    """Add own(slot, j) for each j: the sizes' term, and a correction where the contexts are the pair itself."""
    counts, sizes, losses, table = state
    for other in range(len(sizes)):
        if sizes[other] and other != slot:
            within, forward = counts[0, slot, slot], counts[0, slot, other]
            backward, other_within = counts[1, slot, other], counts[0, other, other]
            own = 2 * _g(table, sizes[slot], sizes[other]) - _g(table, within + forward, backward + other_within)
            own += _g(table, within, backward) + _g(table, forward, other_within)
            losses[_place(slot, other)] += sign * own


@inlined
def _place(first: int, second: int) -> int:
    row, column = max(first, second), min(first, second)
    return (row * (row - 1) >> 1) + column


@inlined
def _g(table: NDArray[np.float64], first: int, second: int) -> float:
    return _f(table, first + second) - _f(table, first) - _f(table, second)


@inlined
def _f(table: NDArray[np.float64], count: int) -> float:
    value: float = table[count] if count < _TABULATED else count * math.log(count)
    return value
