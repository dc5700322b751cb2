"""Setting part of the training data aside, to choose and calibrate on."""

import math
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice, pairwise
from typing import NamedTuple

import numpy as np

from segcrf.document import Document, Tokenizer
from segcrf.training.examples import cut_down

_HELD_OUT_SHARE = 0.1
# How many at most, and the share that each leaves out. A network from a base depends less on how much it has.
_TRIALS, _TRIALS_WITH_BASE = (3, 0.2), (2, 0.4)
_MOST_TOKENS = 20_000
_SHORTEST_PART = 100
# A score on fewer says too little to choose an epoch by.
_FEWEST_SPANS = 10
# More trials, once they have held out this many spans, no longer make probabilities truer.
_ENOUGH_SPANS = 150


class Split(NamedTuple):
    """Data in two parts, the same for every seed. Copies of a text are on one side, and `train` has every label."""

    train: list[Document]
    dev: list[Document]


def hold_out(documents: Sequence[Document], tokenizer: Tokenizer) -> Split | None:
    """Set a tenth aside, if that has enough spans to score. Raw text stays raw, so its spans decide no token."""
    split = next(_splits(documents, tokenizer, _HELD_OUT_SHARE))
    return split if count_labels(split.dev).total() >= _FEWEST_SPANS else None


def trial_splits(documents: Sequence[Document], tokenizer: Tokenizer, has_base: bool = False) -> Iterator[Split]:
    """Set one part after another aside, until together they have enough spans."""
    spans, (most, share) = 0, _TRIALS_WITH_BASE if has_base else _TRIALS
    for split in islice(_splits(documents, tokenizer, share), most):
        if held_out := count_labels(split.dev).total():
            yield split
        if (spans := spans + held_out) >= _ENOUGH_SPANS:
            return


def _splits(documents: Sequence[Document], tokenizer: Tokenizer, share: float) -> Iterator[Split]:
    """Yield splits without end. No text is in the dev part of two."""
    total = sum(map(len, documents))
    # Only a document that is a large part of the whole is cut, so that the share can be met.
    limit = min(max(total // 20, _SHORTEST_PART), _MOST_TOKENS // 4)
    copies: dict[str, list[Document]] = {}
    for document in documents:
        for part in _parts(document, tokenizer, limit):
            copies.setdefault(part.text, []).append(part)
    texts, used = list(copies), set[str]()
    while True:
        split, left, room = Split([], []), count_labels(documents), min(total * share, _MOST_TOKENS)
        for index in np.random.default_rng(0).permutation(len(texts)):
            group = copies[texts[index]]
            size, taken = sum(map(len, group)), count_labels(group)
            if texts[index] not in used and size <= room and all(taken[label] < left[label] for label in taken):
                left, room = left - taken, room - size
                used.add(texts[index])
                split.dev.extend(group)
            else:
                split.train.extend(group)
        yield split


def _parts(document: Document, tokenizer: Tokenizer, limit: int) -> Iterator[Document]:
    if len(document) <= limit:
        yield document
    elif document.has_tokens:
        yield from cut_down(document.cut(tokenizer, keep_spans=True).plain, limit)
    else:
        text, marks = document.text, document.marks
        inside = {place for start, end, _ in marks for place in range(start + 1, end)}
        starts = [start for start in document.cut(tokenizer, keep_spans=False).offsets[::2] if start not in inside]
        step = math.ceil(len(starts) / math.ceil(len(document) / limit))
        for start, end in pairwise([0, *starts[step::step], len(text)]):
            own = marks[bisect_left(marks, (start,)) : bisect_left(marks, (end,))]
            moved = [(first - start, last - start, label) for first, last, label in own]
            yield Document.from_text(text[start:end], moved, annotated_labels=document.annotated_labels)


def count_labels(documents: Iterable[Document]) -> Counter[str]:
    return Counter(label for document in documents for _, _, label in document.marks)
