"""Holding a nested lattice to the sets that have some spans."""

from collections.abc import Sequence

import numpy as np

from segcrf.document.nesting import outer_first, with_parents
from segcrf.document.spans import LabelledRange
from segcrf.lattice.nested.chart import ROLES
from segcrf.lattice.potentials import FloatArray, IntArray
from segcrf.lattice.spans import BEGIN, END, INSIDE, SINGLE, state_of
from segcrf.support.jit import kernel, subroutine


def can_hold(outer_start: int, start: int, end: int, max_length: int) -> bool:
    """Whether an inner span lies within one piece of the outermost span, which is cut every L tokens."""
    return (start - outer_start) // max_length == (end - 1 - outer_start) // max_length


def count_lost(documents: Sequence[Sequence[LabelledRange]], max_length: int) -> int:
    """Count the inner spans that no set has. Each document's are in order."""
    inner = ((around[0][0], *span[:2]) for spans in documents for span, around in with_parents(spans) if around)
    return sum(not can_hold(*each, max_length) for each in inner)


def spelt(spans: IntArray, max_length: int) -> IntArray:
    """Put nested spans [S, 3] in order, without the inner ones that no set has."""
    ordered = with_parents(sorted(map(tuple, spans.tolist()), key=outer_first))
    kept = []
    for span, around in ordered:
        if around and around[-1][1] < span[1]:
            raise ValueError(f"the spans {around[-1]} and {span} cross")
        if not around or can_hold(around[0][0], span[0], span[1], max_length):
            kept.append(span)
    return np.array(kept, np.int64).reshape(-1, 3)


def cells_of(spans: IntArray, labels: int, max_length: int) -> tuple[IntArray, IntArray]:
    """Give the scores that may spell the spans, each a row, a length less one and a state: [cells, 3].

    First come those of the short spans, as outer and as inner ones, and then the pieces of the long.
    """
    short, pieces = list[tuple[int, int, int]](), list[tuple[int, int, int]]()
    for start, end, label in spans.tolist():
        if end - start <= max_length:
            short += (
                (start, end - start - 1, state)
                for state in (state_of(SINGLE, label, ROLES), 1 + ROLES * labels + label)
            )
            continue
        for row in range(start, end, max_length):
            role = BEGIN if row == start else END if end - row <= max_length else INSIDE
            pieces.append((row, min(max_length, end - row) - 1, state_of(role, label, ROLES)))
    return np.array(short, np.int64).reshape(-1, 3), np.array(pieces, np.int64).reshape(-1, 3)


@kernel
def require_short(spans: IntArray, labels: int, scores: FloatArray, may_cut: bool) -> None:
    """Forbid whatever would leave out one of these spans of up to L tokens. `scores` has room for conditions.

    With `may_cut`, a long span may also lie around one that runs from one of its pieces into the next.
    """
    _, max_length, width = scores.shape
    outer_states, states = 1 + ROLES * labels, 1 + (ROLES + 1) * labels
    for index in range(len(spans)):
        start, end, label = spans[index, 0], spans[index, 1], spans[index, 2]
        for row in range(max(0, start - max_length + 1), end):
            is_cut = may_cut and (start < row or row + max_length < end)
            for d in range(max(0, start - row), max_length):
                holds, is_within = row <= start and end <= row + d + 1, start <= row and row + d < end
                for state in range(1 if holds else outer_states if is_within else states):
                    is_spared = is_cut and 0 < state < outer_states and _lies_around(state, row, d, start, end)
                    if not is_spared:
                        scores[row, d, state] = -np.inf
                if not (holds or is_within or is_cut):
                    scores[row, d, width - 1] = -np.inf
        scores[start, end - start - 1, states + label] = -np.inf
        for later in range(label + 1, labels):  # On this range, these would lie inside it.
            scores[start, end - start - 1, state_of(SINGLE, later, ROLES)] = -np.inf


@subroutine
def _lies_around(state: int, row: int, d: int, start: int, end: int) -> bool:
    """Whether a segment is a piece of a long span which neither begins nor ends within [start, end)."""
    role = (state - 1) % ROLES
    return role == INSIDE or (role == BEGIN and row <= start) or (role == END and end <= row + d + 1)


@kernel
def credit_cut(spans: IntArray, pairs: FloatArray, scores: FloatArray) -> None:
    """Give each piece that ends within one of these spans the score that it would get for holding all of that.

    Otherwise the less a network believed in the span, the more it would favour long spans that happen to cut it.
    """
    max_length, labels = scores.shape[1], len(pairs)
    for index in range(len(spans)):
        start, end, label = spans[index, 0], spans[index, 1], spans[index, 2]
        own = scores[start, end - start - 1, 1 + ROLES * labels + label]
        for row in range(max(0, start - max_length + 1), end - max_length):
            for parent in range(labels):
                for role in BEGIN, INSIDE:
                    scores[row, max_length - 1, state_of(role, parent, ROLES)] += own + pairs[parent, label]


@kernel
def require_segments(segments: IntArray, labels: int, scores: FloatArray) -> None:
    """Leave the outer lattice one way over the rows of each of these cells."""
    for index in range(len(segments)):
        start, extent, own = segments[index, 0], segments[index, 1], segments[index, 2]
        kept = scores[start, extent, own]
        for row in range(max(0, start - scores.shape[1] + 1), start + extent + 1):
            for d in range(max(0, start - row), scores.shape[1]):
                for state in range(1 + ROLES * labels):
                    scores[row, d, state] = -np.inf
        scores[start, extent, own] = kept


@kernel
def forbid_rivals(spans: IntArray, labels: int, scores: FloatArray) -> None:
    """Forbid the spans that would cross one of these, or have its very range. A long span may not end inside one."""
    for index in range(len(spans)):
        start, end = spans[index, 0], spans[index, 1]
        for row in range(max(0, start - scores.shape[1] + 1), end):
            for d in range(max(0, start - row), scores.shape[1]):
                stop = row + d + 1
                is_rival = row < start < stop < end or start < row < end < stop or (row == start and stop == end)
                for label in range(labels):
                    if is_rival:
                        scores[row, d, state_of(SINGLE, label, ROLES)] = -np.inf
                        scores[row, d, 1 + ROLES * labels + label] = -np.inf
                    if row > start:
                        scores[row, d, state_of(BEGIN, label, ROLES)] = -np.inf
                    if stop < end:
                        scores[row, d, state_of(END, label, ROLES)] = -np.inf
