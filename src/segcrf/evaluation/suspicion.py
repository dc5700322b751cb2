"""Telling a fault in the labels from a fault of the model, where the two disagree."""

import math

from segcrf.document import Document
from segcrf.document.ranges import to_tokens
from segcrf.document.spans import LOWEST_THRESHOLD
from segcrf.evaluation.mistakes import Kind, Mistake

# In log-odds. People seldom mark what is no span at all, or miss an edge by many words. Models often do both.
_FOR_A_NEEDLESS_SPAN, _FOR_EACH_FURTHER_WORD = -2.0, -1.0
# On little data a model learns even a wrong label by heart, so its agreement says little.
_LEAST_ONCE_LEARNT = -1.0


def suspicion(mistake: Mistake, document: Document, once_learnt: float) -> float:
    """Give, roughly as log-odds, how much speaks for a fault in the labels.

    Args:
        once_learnt: The log-odds of the prediction against the labels, for models that have learnt those labels.
    """
    return _model_odds(mistake) + _likeness_to_a_slip(mistake, document) + max(once_learnt, _LEAST_ONCE_LEARNT)


def _model_odds(mistake: Mistake) -> float:
    """A model's smallest probabilities say only that the text is new to it."""
    own = min((span.probability for span in mistake.predicted), default=mistake.confidence)
    return math.log(max(own, LOWEST_THRESHOLD) / (mistake.support + LOWEST_THRESHOLD))


def _likeness_to_a_slip(mistake: Mistake, document: Document) -> float:
    if mistake.kind is Kind.SPURIOUS:
        return 0.0
    gold, predicted = (
        {token for span in spans for token in range(*to_tokens(document.offsets, span[:3])[:2])}
        for spans in (mistake.gold, mistake.predicted)
    )
    return _FOR_A_NEEDLESS_SPAN * (not predicted) + _FOR_EACH_FURTHER_WORD * max(len(gold ^ predicted) - 1, 0)
