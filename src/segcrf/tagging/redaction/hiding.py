"""Choosing what to hide in a text, and hiding it."""

import logging
from collections.abc import Callable, Iterable, Iterator, Sequence
from weakref import WeakSet

import numpy as np

from segcrf.document import Document
from segcrf.document.edits import Edit, Edited, is_fragment, may_be_a_name
from segcrf.document.ranges import to_tokens
from segcrf.document.spans import Span
from segcrf.errors import discreetly
from segcrf.tagging.redaction.chances import Chances, token_chances
from segcrf.tagging.redaction.echoes import SURE, Hidden, backstage
from segcrf.tagging.redaction.secrets import Secrets
from segcrf.tagging.redaction.stand_ins import StandIns
from segcrf.tagging.runtime import Runtime

logger = logging.getLogger(__name__)

UNPROMISED_THRESHOLD = 0.02
_WARNED: WeakSet[Runtime] = WeakSet()


class Redactor:
    """Hides the tokens whose probability of lying in a span of the `labels` reaches the `threshold`.

    Attributes:
        recall: What is promised of that, if anything.
    """

    def __init__(self, runtime: Runtime, labels: Sequence[str], threshold: float, recall: float | None = None) -> None:
        self._runtime, self.labels, self.threshold, self.recall = runtime, labels, threshold, recall

    @classmethod
    def of(cls, runtime: Runtime, labels: Sequence[str]) -> "Redactor":
        """Keep the model's promise if it is for these labels. They default to its own and the rules', or else all."""
        promise, ruled = runtime.model.promise, [rule.label for rule in runtime.model.rules]
        labels = runtime.known(labels or ([*promise.labels, *ruled] if promise else runtime.labels))
        # A label that only rules have adds nothing to any other token's probability.
        if promise and set(promise.labels) <= set(labels) <= {*promise.labels, *set(ruled) - set(runtime.codec.labels)}:
            return cls(runtime, labels, promise.threshold, promise.recall)
        if runtime not in _WARNED:
            _WARNED.add(runtime)
            logger.warning(
                "This model promises no recall for %s, so it errs towards hiding, and may still miss some. "
                "For a promise, use `segcrf calibrate --recall`.",
                ", ".join(labels),
            )
        return cls(runtime, labels, min(UNPROMISED_THRESHOLD, promise.threshold if promise else 1))

    def redactions(self, document: Document) -> list[Span]:
        """Give the spans to hide, in order and apart. None crosses a line, a tab or markup between words."""
        return self.redactions_from(*self._chances([document]))

    def redactions_from(self, chances: Chances) -> list[Span]:
        document, (found,) = chances.document, self._found([chances])
        return [_as_span(document, each) for each in Secrets.of(document.text, found).within(document.text)]

    def redact(self, documents: Sequence[Document], style: str) -> Iterator[str]:
        """Yield each one's text, with stand-ins."""
        for document, found in zip(documents, self._found(self._chances(documents)), strict=True):
            text = document.text
            yield Edited(text, StandIns(style).edits(text, Secrets.of(text, found).within(text))).text

    def edits(self, documents: Sequence[Document], others: Sequence[str], style: str) -> Callable[[str], list[Edit]]:
        """Read a record's documents and its other texts as one. The result gives the edits for any text of it."""
        read = [*documents, *map(Document.from_text, others if self.reads_raw_text else ())]
        found = dict(zip((each.text for each in read), self._found(self._chances(read)), strict=True))
        found |= {text: _without_context(text, found[text]) for text in others if text in found and is_fragment(text)}
        secrets = Secrets(found, main={document.text for document in documents})
        stand_ins = StandIns(style, in_tokens=any(document.has_tokens for document in documents))

        def edits(text: str) -> list[Edit]:
            return stand_ins.edits(text, secrets.within(text))

        for document in documents if style == "numbered" else ():  # Names are numbered in the text's own order.
            edits(document.text)
        return edits

    @property
    def reads_raw_text(self) -> bool:
        return not self._runtime.feature_names

    def _chances(self, documents: Sequence[Document]) -> list[Chances]:
        """They share one time limit for the rules' patterns."""
        with discreetly():
            return list(token_chances(self._runtime, self._runtime.cut(documents), self.labels))

    def _found(self, read: Sequence[Chances]) -> list[list[Hidden]]:
        """Give each document's tokens to hide, with those that its markup holds."""
        found = [list(self._reaching(chances)) for chances in read]
        texts = (backstage(chances.document.text) for chances in (read if self.reads_raw_text else ()))
        unread = {index: Document.from_text(text) for index, text in enumerate(texts) if text.strip()}
        for index, chances in zip(unread, self._chances([*unread.values()]) if unread else (), strict=True):
            found[index] += _without_context(chances.document.text, self._reaching(chances))
        return found

    def _reaching(self, chances: Chances) -> Iterator[Hidden]:
        for token in np.flatnonzero(chances.total >= self.threshold).tolist():
            start, end = chances.ranges[token].tolist()
            yield Hidden(start, end, self.labels[chances.label[token]], chances.total[token].item())


def _without_context(text: str, tokens: Iterable[Hidden]) -> list[Hidden]:
    """Alone, any word or number seems a little like a name. So unless it is written as one, it must be probable."""
    return [each for each in tokens if each.probability >= SURE or may_be_a_name(text[each.start : each.end])]


def _as_span(document: Document, hidden: Hidden) -> Span:
    start, end, label, probability = hidden
    tokens = to_tokens(document.offsets, (start, end, label))[:2]
    return Span(start, end, label, document.text[start:end], tokens, probability)
