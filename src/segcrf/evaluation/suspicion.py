"""Telling a fault in the labels from a fault of the model, where the two disagree."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from typing import TypeAlias

from segcrf.document import Document
from segcrf.document.nesting import holds, is_flat
from segcrf.document.ranges import to_tokens
from segcrf.document.spans import LOWEST_THRESHOLD, Span
from segcrf.evaluation.mistakes import Kind, Mistake

_Phrase: TypeAlias = tuple[str, ...]

# In log-odds. People seldom mark what is no span at all, or miss an edge by many words. Models often do both.
_FOR_A_NEEDLESS_SPAN, _FOR_EACH_FURTHER_WORD = -2.0, -1.0
# The model has learnt from the same occurrences, so they do not count in full.
_WEIGHT_OF_PRECEDENT = 0.5


def suspicions(mistakes: Sequence[tuple[Mistake, Document]], corpus: Sequence[Document]) -> list[float]:
    """Give, roughly as log-odds, how much speaks for a fault in the labels at each of a corpus's mistakes."""
    phrases = {_phrase(span, document) for each, document in mistakes for span in each.gold + each.predicted}
    precedents = _Precedents(phrases, corpus)
    return [
        _model_odds(mistake)
        + _likeness_to_a_slip(mistake, document)
        + _WEIGHT_OF_PRECEDENT * precedents.odds(mistake, document)
        for mistake, document in mistakes
    ]


def _model_odds(mistake: Mistake) -> float:
    """A model's smallest probabilities say only that the text is new to it."""
    own = min((span.probability for span in mistake.predicted), default=mistake.confidence)
    return math.log(max(own, LOWEST_THRESHOLD) / (mistake.support + LOWEST_THRESHOLD))


def _likeness_to_a_slip(mistake: Mistake, document: Document) -> float:
    if mistake.kind is Kind.SPURIOUS:
        return 0.0
    gold, predicted = (
        {token for span in spans for token in _tokens(span, document)} for spans in (mistake.gold, mistake.predicted)
    )
    return _FOR_A_NEEDLESS_SPAN * (not predicted) + _FOR_EACH_FURTHER_WORD * max(len(gold ^ predicted) - 1, 0)


class _Precedents:
    """Counts the labels that some phrases have throughout a corpus. None is for a phrase that is not marked as one."""

    def __init__(self, phrases: Iterable[_Phrase], corpus: Sequence[Document]) -> None:
        self._is_flat = all(is_flat(document.marks) for document in corpus)
        self._counts = {phrase: Counter[str | None]() for phrase in phrases if phrase}
        lengths = defaultdict(set)
        for phrase in self._counts:
            lengths[phrase[0]].add(len(phrase))
        for document in corpus:
            tokens, reach = document.tokens, dict[int, int]()
            labels = defaultdict[tuple[int, int], list[str | None]](list)
            for first, last, label in document.ranges:
                labels[first, last].append(label)
                # Where spans never nest, a phrase inside a longer span says nothing of itself.
                reach |= dict.fromkeys(range(first, last) if self._is_flat else (), last)
            for start, token in enumerate(tokens):
                for end in (start + length for length in lengths.get(token, ()) if start + length <= len(tokens)):
                    if (counts := self._counts.get(tokens[start:end])) is not None:
                        counts.update(labels.get((start, end)) or [None] * (reach.get(start, 0) < end))

    def odds(self, mistake: Mistake, document: Document) -> float:
        """How much more often the model's spans are so labelled elsewhere than the gold ones are."""
        gold = (self._odds(span, document, own=(1, 0)) for span in mistake.gold)
        predicted = (self._odds(span, document, own=(0, self._counts_at(span, mistake))) for span in mistake.predicted)
        return min(predicted, default=0.0) - min(gold, default=0.0)

    def _counts_at(self, span: Span, mistake: Mistake) -> bool:
        """Whether the occurrence under a predicted span has been counted."""
        return not (self._is_flat and any(holds(gold, span) and gold[:2] != span[:2] for gold in mistake.gold))

    def _odds(self, span: Span, document: Document, own: tuple[int, int]) -> float:
        """`own` is what this very occurrence has added, for its label and against it."""
        counts = self._counts.get(_phrase(span, document), Counter())
        alike, unlike = counts[span.label] - own[0], counts.total() - counts[span.label] - own[1]
        return math.log((max(alike, 0) + 0.5) / (max(unlike, 0) + 0.5))


def _tokens(span: Span, document: Document) -> range:
    return range(*to_tokens(document.offsets, span[:3])[:2])


def _phrase(span: Span, document: Document) -> _Phrase:
    tokens = _tokens(span, document)
    return document.tokens[tokens.start : tokens.stop]
