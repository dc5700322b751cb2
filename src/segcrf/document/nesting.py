"""Spans that lie inside others. Each function takes any tuples that begin with a start, an end and a label."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from typing import Any, TypeVar

Ranged = TypeVar("Ranged", bound=tuple[Any, ...])


def outer_first(span: tuple[Any, ...]) -> tuple[Any, ...]:
    """The key of the usual order: by start, the longer first, and on one range by label."""
    return span[0], -span[1], span[2]


def is_flat(spans: Sequence[Ranged]) -> bool:
    """Whether none of these, which are in order, overlaps another."""
    return all(before[1] <= after[0] for before, after in pairwise(spans))


def with_parents(spans: Iterable[Ranged]) -> Iterator[tuple[Ranged, Sequence[Ranged]]]:
    """Yield each of the spans, which are in order, with the earlier ones that reach past its start, outermost first.

    That list changes as the spans go by.
    """
    around: list[Ranged] = []
    for span in spans:
        while around and around[-1][1] <= span[0]:
            around.pop()
        yield span, around
        around.append(span)


def first_crossing(spans: Iterable[Ranged]) -> tuple[Ranged, Ranged] | None:
    """Among spans that are in order, find two that overlap though neither holds the other."""
    return next(
        ((around[-1], span) for span, around in with_parents(spans) if around and around[-1][1] < span[1]), None
    )


def outermost(spans: Iterable[Ranged]) -> list[Ranged]:
    """Of nested spans that are in order, those that lie in no other."""
    return [span for span, around in with_parents(spans) if not around]


def inner_spans(spans: Iterable[Ranged]) -> Iterator[Ranged]:
    """Of spans in any order, which may cross, those that lie in another. Of two on one range, that is the second."""
    reach = 0
    for span in sorted(spans, key=outer_first):
        if span[1] <= reach:
            yield span
        reach = max(reach, span[1])


def layers(spans: Iterable[Ranged]) -> list[list[Ranged]]:
    """Part nested spans that are in order by how many others they lie in. No two of a layer overlap."""
    found: list[list[Ranged]] = []
    for span, around in with_parents(spans):
        if len(around) == len(found):
            found.append([])
        found[len(around)].append(span)
    return found


def holds(outer: tuple[Any, ...], inner: tuple[Any, ...]) -> bool:
    return bool(outer[0] <= inner[0] and inner[1] <= outer[1])


def apart(spans: Iterable[Ranged]) -> list[Ranged]:
    """Drop each span that overlaps one kept before it, and put the rest in order."""
    kept, taken = [], set[int]()
    for span in spans:
        if taken.isdisjoint(places := range(span[0], span[1])):
            taken.update(places)
            kept.append(span)
    return sorted(kept, key=outer_first)


def uncrossed(spans: Iterable[Ranged]) -> list[Ranged]:
    """Drop each span that crosses one kept before it, and put the rest in order."""
    kept, last_end, first_start = [], dict[int, int](), dict[int, int]()
    for span in spans:
        start, end = span[:2]
        if all(last_end.get(at, end) <= end and first_start.get(at, start) >= start for at in range(start + 1, end)):
            last_end[start] = max(end, last_end.get(start, end))
            first_start[end] = min(start, first_start.get(end, start))
            kept.append(span)
    return sorted(kept, key=outer_first)
