"""Scoring a network on dev data, and fitting its span bias and temperature there."""

import math
from collections.abc import Sequence

import numpy as np

from segcrf.document import Document, Tokenizer
from segcrf.document.spans import Span
from segcrf.evaluation import evaluate
from segcrf.features.batch import Batch
from segcrf.lattice import Potentials
from segcrf.tagging.batching import group_documents
from segcrf.tagging.results import spans_by_document
from segcrf.training.learner import Learner

_SPAN_BIASES = np.linspace(-2, 4, 13)
_TEMPERATURES = np.geomspace(0.5, 8, 33)
# A temperature fitted to fewer would be mostly noise.
_FEWEST_SPANS_TO_CALIBRATE = 20


class Validator:
    """Tags dev data as the runtime will, so raw text is cut without sight of its spans."""

    def __init__(self, documents: Sequence[Document], tokenizer: Tokenizer) -> None:
        self._gold = [document for document in documents if document.text.strip()]
        cut = (document.cut(tokenizer, keep_spans=False) for document in self._gold)
        self._batches = [Batch.of(group) for group in group_documents(cut)]

    def f1(self, learner: Learner) -> float:
        return self._scores(learner, [0.0])[0]

    def span_bias(self, learner: Learner) -> tuple[float, float]:
        """Find what to add to every span's score, and the F1 with that.

        A network that knows its training names by heart is too shy of new ones. Where that costs no more than chance
        could explain, the bias is 0.
        """
        unbiased, *scores = self._scores(learner, [0.0, *_SPAN_BIASES])
        best = np.convolve(scores, [1, 2, 1], "same").argmax()  # The middle of a peak, not a spike on its side.
        if scores[best] <= unbiased + self.standard_error(scores[best]):
            return 0.0, unbiased
        return float(_SPAN_BIASES[best]), scores[best]

    def standard_error(self, f1: float) -> float:
        """Of such a score on this data, roughly, as if each gold span were an independent trial."""
        return math.sqrt(f1 * (100 - f1) / sum(len(document.spans) for document in self._gold))

    def temperature(self, learner: Learner) -> float:
        """Find the temperature at which predicted spans' probabilities best tell right from wrong, by log loss."""
        losses, count, documents = np.zeros(len(_TEMPERATURES)), 0, iter(self._gold)
        for batch in self._batches:
            lattice = learner.score(batch)
            found = learner.codec.decode(lattice, batch.sentences)
            predicted = spans_by_document(batch, found, learner.codec.labels)
            verdicts = np.array([each for spans in predicted for each in _verdicts(next(documents), spans)], float)
            judged = ~np.isnan(verdicts)
            spans, right = np.stack(found[:3], axis=1)[judged], verdicts[judged] == 1
            count += len(spans)
            for index, temperature in enumerate(_TEMPERATURES.tolist()):
                tempered = Potentials(*(part / temperature for part in lattice))
                chances = learner.codec.probabilities(tempered, batch.sentences, spans)
                losses[index] -= np.log(np.maximum(np.where(right, chances, 1 - chances), 1e-6)).sum()
        return float(_TEMPERATURES[losses.argmin()]) if count >= _FEWEST_SPANS_TO_CALIBRATE else 1.0

    def _scores(self, learner: Learner, biases: Sequence[float]) -> list[float]:
        """Return the F1 with each span bias."""
        codec = learner.codec
        predicted: list[list[list[Span]]] = [[] for _ in biases]
        for batch in self._batches:
            lattice = learner.score(batch)
            for bias, spans in zip(biases, predicted, strict=True):
                biased = lattice._replace(scores=lattice.scores + np.float32(bias) * codec.opens_span)
                spans += spans_by_document(batch, codec.decode(biased, batch.sentences), codec.labels)
        return [evaluate(self._gold, spans).f1 for spans in predicted]


def _verdicts(gold: Document, predicted: list[Span]) -> list[float]:
    """Return 1 for each right span, 0 for a wrong one, and NaN where its label was not looked for."""
    right, looked_for = {span[:3] for span in gold.spans}, gold.annotated_labels
    return [span[:3] in right if looked_for is None or span.label in looked_for else np.nan for span in predicted]
