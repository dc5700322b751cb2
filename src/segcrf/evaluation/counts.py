"""Span precision, recall and F1."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from itertools import zip_longest
from typing import TYPE_CHECKING, NamedTuple

from segcrf.document.nesting import inner_spans
from segcrf.document.spans import Span
from segcrf.errors import SegcrfError, brief

if TYPE_CHECKING:
    from segcrf.document import Document


@dataclass(frozen=True)
class Counts:
    """The numbers of `gold`, `predicted` and `correct` spans, and the percentages that follow from them."""

    gold: int
    predicted: int
    correct: int

    @property
    def precision(self) -> float:
        """The percentage of predicted spans that are correct; 0 if there are none."""
        return percent(self.correct, self.predicted)

    @property
    def recall(self) -> float:
        """The percentage of gold spans that were predicted; 0 if there are none."""
        return percent(self.correct, self.gold)

    @property
    def f1(self) -> float:
        """The harmonic mean of precision and recall."""
        # From the percentages, as conlleval.pl does it: from the counts, a last digit can round the other way.
        return 2 * self.precision * self.recall / (self.precision + self.recall) if self.correct else 0.0


@dataclass(frozen=True)
class Scores(Counts):
    """What `evaluate` returns: the `Counts` of all spans together. `labels` maps each label, by name, to its own."""

    labels: Mapping[str, Counts]


class Comparison(NamedTuple):
    """One document's predictions, sorted against its gold spans.

    Attributes:
        correct: Predictions whose offsets and label are a gold span's.
        incorrect: The other predictions, except those of a label that was not looked for in this document.
        unfound: Gold spans that no prediction matches.
    """

    document: Document
    correct: list[Span]
    incorrect: list[Span]
    unfound: list[Span]

    def only(self, keep: Callable[[Span], bool]) -> Comparison:
        """The same comparison, of just the spans that `keep` accepts."""
        return Comparison(self.document, *(list(filter(keep, spans)) for spans in self[1:]))

    def outer_and_inner(self) -> tuple[Comparison, Comparison]:
        """Part it in two. Gold's nesting decides for a gold span, and the predictions' own for an incorrect one."""
        correct, incorrect = ({span[:3] for span in spans} for spans in (self.correct, self.incorrect))
        inner = {*inner_spans(self.document.marks), *incorrect.intersection(inner_spans(correct | incorrect))}
        return self.only(lambda span: span[:3] not in inner), self.only(lambda span: span[:3] in inner)


def evaluate(gold_documents: Iterable[Document], predicted_spans: Iterable[Iterable[Span]]) -> Scores:
    """Score predictions: one is correct if a gold span has the same character offsets and label.

    Where a document has `annotated_labels`, predictions of other labels are left out.

    Args:
        gold_documents: Documents with their gold spans, made from tokens or from text.
        predicted_spans: The spans for each of those documents, in order, as `Tagger.tag_many` yields them.
    """
    return tally(compare(gold_documents, predicted_spans))


def compare(gold_documents: Iterable[Document], predicted_spans: Iterable[Iterable[Span]]) -> Iterator[Comparison]:
    """Pair each document with its predictions, and refuse predictions that were made for other documents."""
    for number, (document, predicted) in enumerate(zip_longest(gold_documents, predicted_spans), start=1):
        if document is None or predicted is None:
            raise SegcrfError(
                f"The {'gold documents' if document is None else 'predictions'} end after {number - 1}, before the "
                "others do. Give one list of spans for each document. `read` yields its documents only once: "
                "to both tag and score them, keep them in a list."
            )
        yield _compare(document, predicted, number)


def tally(comparisons: Iterable[Comparison]) -> Scores:
    correct: Counter[str] = Counter()
    incorrect: Counter[str] = Counter()
    unfound: Counter[str] = Counter()
    for comparison in comparisons:
        correct.update(span.label for span in comparison.correct)
        incorrect.update(span.label for span in comparison.incorrect)
        unfound.update(span.label for span in comparison.unfound)
    return scores_from(correct + unfound, correct + incorrect, correct)


def scores_from(gold: Counter[str], predicted: Counter[str], correct: Counter[str]) -> Scores:
    labels = {label: Counts(gold[label], predicted[label], correct[label]) for label in sorted({*gold, *predicted})}
    return Scores(gold.total(), predicted.total(), correct.total(), labels)


def percent(part: float, whole: float) -> float:
    return 100 * part / whole if whole else 0.0


def _compare(document: Document, predicted: Iterable[Span], number: int) -> Comparison:
    if not hasattr(document, "spans"):
        raise TypeError(f"The gold must be Documents: got {brief(document)}. Use segcrf.read or Document.from_tags.")
    text, looked_for = document.text, document.annotated_labels
    unfound = {span[:3]: span for span in document.spans}
    correct, incorrect = [], []
    for span in predicted:
        if not isinstance(span, Span):
            raise TypeError(
                f"Predictions must be one list of Spans for each document: got {brief(span)} as a span. "
                "From tags or ranges, make a Document and give its .spans."
            )
        if text[span.start : span.end] != span.text:
            raise SegcrfError(
                f"Document {number} has {text[span.start : span.end]!r} at {span.start}-{span.end}, but the "
                f"prediction there is {span.text!r}. Tag the gold documents themselves, in the same order."
            )
        if unfound.pop(span[:3], None):
            correct.append(span)
        elif looked_for is None or span.label in looked_for:
            incorrect.append(span)
    return Comparison(document, correct, incorrect, list(unfound.values()))
