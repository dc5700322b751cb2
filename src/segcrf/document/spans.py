"""A labelled stretch of text."""

from collections.abc import Mapping
from typing import Any, NamedTuple, TypeAlias

LabelledRange: TypeAlias = tuple[int, int, str]
"""A half-open `(start, end, label)`, in tokens or in code points."""
Threshold: TypeAlias = float | Mapping[str, float] | None
"""The probability that a span must reach, for all labels or for some. With none, it must be in the best reading."""

# At most 1 / threshold spans can cover a token, so this bounds the size of a result.
LOWEST_THRESHOLD = 0.01
MAX_LABEL_LENGTH = 200


class Span(NamedTuple):
    """A labelled stretch of a text. Ranges are half-open.

    Attributes:
        start: Its first code point in the document's text.
        end: The code point after its last.
        label: What it is, such as `PER`.
        text: Always `document.text[start:end]`.
        token_span: The same range in tokens.
        probability: The model's marginal probability of exactly this range and label; 1 for an annotation.
    """

    start: int
    end: int
    label: str
    text: str
    token_span: tuple[int, int]
    probability: float = 1.0

    def as_dict(self) -> dict[str, Any]:
        """Give it as `segcrf tag` writes it, which pandas and Arrow take."""
        start, end, label, text, tokens, chance = self
        return {
            "start": start,
            "end": end,
            "token_span": [*tokens],
            "label": label,
            "text": text,
            "probability": chance,
        }


Span.__module__ = "segcrf"  # So that pickles name its public place.
