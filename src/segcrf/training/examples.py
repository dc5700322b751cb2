"""Cutting a corpus into examples, and drawing batches."""

import math
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from itertools import compress, pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from segcrf.document import Document
from segcrf.document.nesting import outermost
from segcrf.features.batch import Batch
from segcrf.features.featurizer import Featurizer
from segcrf.features.keys import Indices
from segcrf.features.layout import PASSAGE_TOKENS
from segcrf.training.config import Config

# A document is not cut shorter than this to fit a batch, since it would lose its context.
_SHORTEST_LIMIT = 200
_FEWEST_EPOCHS, _AMPLE_EPOCHS, _MOST_EPOCHS = 6, 24, 60
_FEWEST_PRETRAINED_EPOCHS = 2
# More than ample epochs only overfit, unless they are so short that they would not make this many steps.
_FEWEST_STEPS = 400


class Example(NamedTuple):
    """A document short enough for a batch.

    Attributes:
        spans: [spans, 3]; the start and end in tokens, and the label's index.
        unknown: [tokens, labels]; where a label may be present though not marked. None if nowhere.
    """

    document: Document
    spans: Indices
    unknown: NDArray[np.bool_] | None


class TrainingBatch(NamedTuple):
    """Examples end to end, with `spans` and `unknown` counted in the batch's tokens."""

    batch: Batch
    spans: Indices
    unknown: NDArray[np.bool_] | None


class Examples:
    """The training data, in batches whose size and number suit how much of it there is.

    Attributes:
        batch_size: In the config's unit. By default the square root of the whole, so that more data means both larger
            batches and more of them.
        epochs: By default, as many as make the config's number of steps.
        learnt: Examples that were learnt before these. Each epoch draws as many of their tokens again.
    """

    def __init__(
        self, documents: Sequence[Document], labels: Sequence[str], featurizer: Featurizer, config: Config
    ) -> None:
        training = config.training
        by_tokens = training.batch_unit == "tokens"
        self.tokens = sum(map(len, documents))
        self.sentences = sum(len(document.sentence_starts) for document in documents)
        total = self.tokens if by_tokens else self.sentences
        self.batch_size = math.isqrt(total) if training.batch_size == "auto" else training.batch_size
        if not (by_tokens and config.encoder.reads_documents):
            documents = [sentence for document in documents for sentence in document.sentences()]
        limit = min(max(self.batch_size, _SHORTEST_LIMIT), PASSAGE_TOKENS) if by_tokens else PASSAGE_TOKENS
        numbers = {label: number for number, label in enumerate(labels)}
        self._examples = [_example(part, numbers) for each in documents for part in cut_down(each, limit)]
        self._by_tokens = by_tokens
        self._subwords = featurizer.subwords
        self.learnt: Examples | None = None
        self._label_count = len(labels)
        batch_count = min(math.ceil(total / self.batch_size), len(self._examples))
        most = min(max(_FEWEST_STEPS // batch_count, _AMPLE_EPOCHS), _MOST_EPOCHS)
        fewest = _FEWEST_PRETRAINED_EPOCHS if config.encoder.pretrained else _FEWEST_EPOCHS
        automatic = min(max(round(training.steps / batch_count), fewest), most)
        self.epochs = automatic if training.epochs == "auto" else training.epochs

    def shuffled(self, random: np.random.Generator) -> list[list[Example]]:
        """Draw the batches of an epoch."""
        examples = self._examples
        if learnt := self.learnt:
            drawn = random.random(len(learnt._examples)) < self.tokens / learnt.tokens
            examples = [*examples, *compress(learnt._examples, drawn)]
        order = random.permutation(len(examples))
        if self._subwords:  # To spare padding, examples of one length go together, and the batches are shuffled.
            lengths = [self._subwords.counts(Batch.of([examples[index].document])).sum() for index in order]
            order = order[np.argsort(lengths, kind="stable")]
        documents = [examples[index].document for index in order]
        sizes = np.array([len(each) if self._by_tokens else len(each.sentence_starts) for each in documents])
        groups = (sizes.cumsum() - sizes) // self.batch_size
        batches = np.split(order, np.flatnonzero(np.diff(groups)) + 1)
        if self._subwords:
            random.shuffle(batches)
        return [[examples[index] for index in batch] for batch in batches]

    def join(self, examples: Sequence[Example]) -> TrainingBatch:
        batch = Batch.of([example.document for example in examples])
        spans = np.concatenate([example.spans for example in examples])
        spans[:, :2] += batch.document_bounds[:-1].repeat([len(example.spans) for example in examples])[:, None]
        if all(example.unknown is None for example in examples):
            return TrainingBatch(batch, spans, None)
        unknown = np.zeros((len(batch.ranges), self._label_count), bool)
        for example, (start, end) in zip(examples, pairwise(batch.document_bounds), strict=True):
            if example.unknown is not None:
                unknown[start:end] = example.unknown
        return TrainingBatch(batch, spans, unknown)


def cut_down(document: Document, limit: int) -> Iterator[Document]:
    """Cut a document into even parts of about `limit` tokens: between sentences if possible, never in a span."""
    if len(document) <= limit:
        yield document
        return
    ranges, starts, features = document.ranges, document.sentence_starts, document.features
    for start, end in pairwise(_cuts(document, limit)):
        inside = ranges[bisect_left(ranges, (start,)) : bisect_left(ranges, (end,))]
        yield Document(
            document.tokens[start:end],
            [(first - start, last - start, label) for first, last, label in inside],
            [first - start for first in starts[bisect_left(starts, start) : bisect_left(starts, end)]],
            features and features[start:end],
            annotated_labels=document.annotated_labels,
        )


def _cuts(document: Document, limit: int) -> Iterator[int]:
    ranges, bounds = outermost(document.ranges), (*document.sentence_starts, len(document))
    place = 0
    while (remaining := len(document) - place) > limit:
        yield place
        target = place + remaining // math.ceil(remaining / limit)
        after = bisect_right(bounds, target)
        nearby = [bound for bound in bounds[after - 1 : after + 1] if place < bound <= place + limit]
        if nearby:
            place = min(nearby, key=lambda bound: abs(bound - target))
        else:
            before = bisect_left(ranges, (target,))
            place = max(target, ranges[before - 1][1]) if before else target
    yield from dict.fromkeys([place, len(document)])


def _example(document: Document, numbers: dict[str, int]) -> Example:
    spans = np.array([(start, end, numbers[label]) for start, end, label in document.ranges], np.int64).reshape(-1, 3)
    looked_for = document.annotated_labels
    unknown = [looked_for is not None and label not in looked_for for label in numbers]
    return Example(document, spans, np.broadcast_to(unknown, (len(document), len(numbers))) if any(unknown) else None)
