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
