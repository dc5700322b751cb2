"""Scoring a network on dev data."""

import math
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from segcrf.document import Document, Tokenizer
from segcrf.document.spans import Span
from segcrf.evaluation import evaluate
from segcrf.features.batch import Batch
from segcrf.lattice import LabelCodec, Potentials
from segcrf.tagging.batching import group_documents
from segcrf.tagging.crossing import bar_crossings
from segcrf.tagging.results import spans_by_document
from segcrf.tagging.verdicts import verdicts_on


class Scorer(Protocol):
    """A network in training, or a finished model."""

    codec: LabelCodec

    def score(self, batch: Batch) -> Potentials: ...


class Validator:
    """Tags dev data as the runtime will, so raw text is cut without sight of its spans."""

    def __init__(self, documents: Sequence[Document], tokenizer: Tokenizer) -> None:
        self._tokenizer = tokenizer
        self.gold = [document for document in documents if document.text.strip()]
        cut = (document.cut(tokenizer, keep_spans=False) for document in self.gold)
        self._batches = [Batch.of(group) for group in group_documents(cut)]

    def f1(self, scorer: Scorer) -> float:
        return evaluate(self.gold, self.predict(scorer, [0.0])[0]).f1

    def predict(self, scorer: Scorer, biases: Sequence[float]) -> list[list[list[Span]]]:
        """Return each document's spans, for each amount that is added to every span's score."""
        codec = scorer.codec
        predicted: list[list[list[Span]]] = [[] for _ in biases]
        for batch in self._batches:
            for spans, lattice in zip(predicted, self._biased(scorer, batch, biases), strict=True):
                spans += spans_by_document(batch, codec.decode(lattice, batch.sentences), codec.labels)
        return predicted

    def log_losses(self, scorer: Scorer, bias: float, temperatures: Sequence[float]) -> NDArray[np.float64]:
        """Return, for each temperature, how badly the predicted spans' probabilities tell right from wrong."""
        losses, documents = np.zeros(len(temperatures)), iter(self.gold)
        for batch in self._batches:
            (lattice,) = self._biased(scorer, batch, [bias])
            found = scorer.codec.decode(lattice, batch.sentences)
            verdicts = verdicts_on(found, batch, islice(documents, len(batch.documents)), scorer.codec.labels)
            judged = ~np.isnan(verdicts)
            spans, right = np.stack(found[:3], axis=1)[judged], verdicts[judged] == 1
            for index, temperature in enumerate(temperatures):
                tempered = Potentials(*(part / temperature for part in lattice))
                chances = scorer.codec.probabilities(tempered, batch.sentences, spans)
                losses[index] -= np.log(np.maximum(np.where(right, chances, 1 - chances), 1e-6)).sum()
        return losses

    def _biased(self, scorer: Scorer, batch: Batch, biases: Sequence[float]) -> Iterator[Potentials]:
        lattice = bar_crossings(scorer.score(batch), batch, self._tokenizer, scorer.codec)
        for bias in biases:
            yield lattice._replace(scores=lattice.scores + np.float32(bias) * scorer.codec.opens_span)


def standard_error(f1: float, gold: Sequence[Document]) -> float:
    """Of such a score on this data, roughly, as if each gold span were an independent trial."""
    return math.sqrt(f1 * (100 - f1) / sum(len(document.marks) for document in gold))
