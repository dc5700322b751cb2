"""The k best sets.

Each has one of the k best outer paths, where a segment counts with the best that it can hold. The chart gives the exact
cost of every other choice inside a segment. So the search follows the best choices down, and saves the others.
"""

import heapq
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from itertools import count
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from segcrf.lattice.nested.chart import BODY, ITEM, PREFIX, ROLES, SPAN, Nested, make_room
from segcrf.lattice.nested.passes import fill_best
from segcrf.lattice.potentials import FloatArray, IntArray
from segcrf.lattice.spans import SINGLE

_Span: TypeAlias = tuple[int, int, int]
_Linked: TypeAlias = tuple[Any, Any] | None
"""A list that can share its tail: the first item, and the rest."""


class _Entry(NamedTuple):
    """A place in the chart of the segment that starts at the row `first` and has `length` tokens."""

    first: int
    length: int
    t: int
    d: int
    table: int
    label: int


class _Choice(NamedTuple):
    """A term of an entry: what it loses against the best one, the span that it makes if any, and its factors."""

    cost: float
    span: _Span | None
    entries: tuple[_Entry, ...]


def best_fillings(
    nested: Nested, paths: Sequence[tuple[float, IntArray]], k: int
) -> Iterator[tuple[float, int, list[_Span]]]:
    """Given outer paths with their best scores, yield up to k sets: the score, the path's index and the inner spans."""
    choices, order = _choices_in(nested), count()
    waiting: list[tuple[float, int, int, _Linked, _Linked]] = [
        (-score, next(order), number, _linked(list(_segments(path)), None), None)
        for number, (score, path) in enumerate(paths)
    ]
    for wanted in range(k - 1, -1, -1):
        if not waiting:
            return
        loss, _, number, pending, spans = waiting.pop(0)
        while pending:
            entry, pending = pending
            best, *others = choices(entry)
            for cost, span, entries in others[:wanted]:
                waiting.append((loss + cost, next(order), number, _linked(entries, pending), (span, spans)))
            pending, spans = _linked(best.entries, pending), (best.span, spans)
        waiting = heapq.nsmallest(wanted, waiting)
        found = []
        while spans:
            span, spans = spans
            found += [span] if span else []
        yield -loss, number, found


def _segments(path: IntArray) -> Iterator[_Entry]:
    for row in np.flatnonzero(path[:, 1]).tolist():
        length, state = path[row].tolist()
        label, role = divmod(state - 1, ROLES)
        yield _Entry(row, length, 0, length - 1, BODY if role == SINGLE else PREFIX, label)


def _linked(items: Sequence[object], rest: _Linked) -> _Linked:
    for item in items:
        rest = item, rest
    return rest


def _choices_in(nested: Nested) -> Callable[[_Entry], list[_Choice]]:
    labels = nested.pairs.shape[1]

    @cache
    def chart_of(first: int, length: int) -> FloatArray:
        chart, _, _ = make_room(length, nested.scores.shape[1], labels)
        fill_best(nested._replace(chart=chart), first, length)
        return chart[:length, : ITEM + 1, :, :length].transpose(3, 0, 1, 2).copy()

    def terms(entry: _Entry) -> Iterator[tuple[float, _Span | None, tuple[_Entry, ...]]]:
        first, length, t, d, table, c = entry
        chart, low = chart_of(first, length), c + 1 if table == BODY else 0
        conditions = nested.scores[first + t, d, 1 + (ROLES + 1) * labels : -1]
        required = next((k for k in range(low, len(conditions)) if conditions[k] == -np.inf), labels)
        if required == labels and d == 0:
            yield 0.0, None, ()
        for e in range(d if required == labels and table != ITEM else 0):
            parts = entry._replace(d=e, table=PREFIX), entry._replace(t=t + e + 1, d=d - e - 1, table=ITEM)
            yield chart[parts[0][2:]] + chart[parts[1][2:]], None, parts
        for k in range(low, min(required + 1, labels)):
            span = first + t, first + t + d + 1, k
            yield nested.pairs[0, c, k] + chart[t, d, SPAN, k], span, (entry._replace(table=BODY, label=k),)

    @cache
    def choices(entry: _Entry) -> list[_Choice]:
        possible = sorted((term for term in terms(entry) if term[0] > -np.inf), key=lambda term: -term[0])
        return [_Choice(float(possible[0][0] - score), span, parts) for score, span, parts in possible]

    return choices
