"""Which documents each of an audit's models learns, and which it is scored on."""

from collections.abc import Iterator, Sequence
from itertools import chain
from math import ceil
from typing import NamedTuple

from segcrf.corpus.splitting import deal, shuffled_copies
from segcrf.document import Document
from segcrf.errors import SegcrfError

MAX_FOLDS = 20
# Of what a fold learns: the smaller points of the learning curve.
_SHARES = (1 / 2, 1 / 4)


class Fold(NamedTuple):
    """The indices of a model's documents. The copies of a text are on one side."""

    learnt: list[int]
    scored: list[int]


def plan_rounds(documents: Sequence[Document], folds: int, seed: int) -> list[list[Fold]]:
    """In each round every document is scored once. The first has the `folds`, and each later one learns less."""
    if not isinstance(folds, int) or not 2 <= folds <= MAX_FOLDS:
        raise SegcrfError(f"The number of folds must be from 2 to {MAX_FOLDS}, not {folds!r}.")
    groups = shuffled_copies(documents, seed)
    marked = [group for group in groups if any(documents[index].marks for index in group)]
    if len(marked) < folds:
        remedy = f"Give --folds {len(marked)}, or label more" if len(marked) > 1 else "Split it up, or label more"
        raise SegcrfError(
            f"The corpus has {len(marked)} different document(s) with a span, too few for {folds} folds: a document "
            f"is never divided. {remedy}."
        )
    # Those with spans are dealt first, so that every part has some.
    groups.sort(key=lambda group: not any(documents[index].marks for index in group))
    parts = deal(groups, [1] * folds)
    whole = [_fold([group for other in parts if other is not part for group in other], part) for part in parts]
    return [whole, *_smaller_rounds(deal(groups, [1, 1]), 2 * (folds - 1) / folds)]


def _smaller_rounds(halves: list[list[list[int]]], fold_size: float) -> Iterator[list[Fold]]:
    """Some of each half is learnt, and the other half is scored. `fold_size` counts halves."""
    first, second = halves
    for share in _SHARES:
        yield [_fold(_evenly(own, share * fold_size), other) for own, other in ((first, second), (second, first))]


def _evenly(groups: list[list[int]], share: float) -> list[list[int]]:
    """Take a share from all through, beginning with the first."""
    return [group for index, group in enumerate(groups) if ceil((index + 1) * share) > ceil(index * share)]


def _fold(learnt: list[list[int]], scored: list[list[int]]) -> Fold:
    return Fold(sorted(chain(*learnt)), sorted(chain(*scored)))
