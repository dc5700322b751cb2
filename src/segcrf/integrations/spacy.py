"""A spaCy pipeline component: `nlp.add_pipe("segcrf", config={"model": "ner.segcrf"})`.

spaCy imports this module, by its entry point, for every pipeline that it makes. So the runtime is imported late.
"""

# ruff: noqa: E402 - the extra is checked before it is imported.

from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import pairwise
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, cast

import segcrf
from segcrf.support.extras import require
from segcrf.support.files import PathLike

require("spacy", "spacy")

from spacy.language import Language
from spacy.scorer import get_ner_prf
from spacy.tokens import Doc, Span, SpanGroup
from spacy.training import Example
from spacy.util import minibatch

if TYPE_CHECKING:
    from segcrf.tagging import Tagger

_FILE_NAME = "model.segcrf"


class SpanTagger:
    """Tags `doc.text` with the model's own tokeniser, and widens each span to whole spaCy tokens.

    All spans go to `doc.spans[spans_key]`, with their probabilities in its `attrs["scores"]`. Of those that overlap,
    `doc.ents` gets the likeliest, and of a nested model's the outermost.
    """

    def __init__(
        self,
        model: PathLike,
        threshold: float | None,
        spans_key: str,
        overwrite_ents: bool,
        rules: PathLike | None = None,
    ) -> None:
        self._path, self._rules = model, rules
        self._threshold = threshold
        self._spans_key = spans_key
        self._overwrite_ents = overwrite_ents

    @cached_property
    def tagger(self) -> "Tagger":
        """Loaded on first use: `spacy.load` builds the component from a config whose path may be long gone."""
        return segcrf.load(self._path, rules=self._rules)

    @property
    def labels(self) -> tuple[str, ...]:
        try:
            return tuple(self.tagger.labels)
        except segcrf.SegcrfError:  # `spacy.load` asks before it calls `from_disk`.
            return ()

    def __call__(self, doc: Doc) -> Doc:
        return self._annotate(doc, self.tagger.tag(doc.text, self._threshold))

    def pipe(self, docs: Iterable[Doc], *, batch_size: int = 1000) -> Iterator[Doc]:
        for batch in minibatch(docs, batch_size):  # type: ignore[no-untyped-call]
            yield from map(self._annotate, batch, self.tagger.tag_many([doc.text for doc in batch], self._threshold))

    def score(self, examples: Iterable[Example], **settings: object) -> dict[str, Any]:
        """Score `doc.ents` for `nlp.evaluate`, as spaCy's own recogniser does."""
        return get_ner_prf(examples)

    def to_disk(self, path: PathLike, *, exclude: Iterable[str] = ()) -> None:
        Path(path).mkdir(parents=True, exist_ok=True)
        self.tagger.save(Path(path, _FILE_NAME))

    def from_disk(self, path: PathLike, *, exclude: Iterable[str] = ()) -> Self:
        self.tagger = segcrf.load(Path(path, _FILE_NAME))
        return self

    def to_bytes(self, *, exclude: Iterable[str] = ()) -> bytes:
        from segcrf.tagging.tagger import to_bytes

        return to_bytes(self.tagger)

    def from_bytes(self, content: bytes, *, exclude: Iterable[str] = ()) -> Self:
        from segcrf.tagging.tagger import from_bytes

        self.tagger = from_bytes(content)
        return self

    def _annotate(self, doc: Doc, found: list[segcrf.Span]) -> Doc:
        _split_off_dress(doc, found)
        widened = [doc.char_span(span.start, span.end, span.label, alignment_mode="expand") for span in found]
        spans = cast(list[Span], widened)  # None is only for a range that touches no token.
        scores = [span.probability for span in found]
        doc.spans[self._spans_key] = SpanGroup(doc, name=self._spans_key, attrs={"scores": scores}, spans=spans)
        own = [spans[index] for index in sorted(range(len(spans)), key=lambda index: self._rank(found[index]))]
        doc.set_ents(_apart([*own, *doc.ents] if self._overwrite_ents else [*doc.ents, *own]))
        return doc

    def _rank(self, span: segcrf.Span) -> tuple[int, float]:
        """The likeliest first. But a nested model's span comes before those in it, unless it is only a possibility."""
        from segcrf.tagging import runtime_of

        is_nested = runtime_of(self.tagger).lattice.nested and (self._threshold is None or span.probability >= 0.5)
        return span.start - span.end if is_nested else 0, -span.probability


def _split_off_dress(doc: Doc, found: list[segcrf.Span]) -> None:
    """Split a token such as `Berg</b` at a span's edge, or widening would put markup in the span."""
    from segcrf.document.dress import find_dress

    ends = {edge for piece in find_dress(doc.text) for edge in (piece.start, piece.end)} if found else set()
    if not (edges := ends.intersection(edge for span in found for edge in span[:2])):
        return
    with doc.retokenize() as retokenizer:
        for token in doc:
            if cuts := [place for place in range(1, len(token)) if token.idx + place in edges]:
                parts = [token.text[start:end] for start, end in pairwise([0, *cuts, len(token)])]
                first = (token, 0)
                retokenizer.split(token, parts, [first if token.head == token else token.head] + [first] * len(cuts))


def _apart(spans: list[Span]) -> list[Span]:
    """Drop each span that overlaps one kept before it."""
    taken: set[int] = set()
    kept = []
    for span in spans:
        if taken.isdisjoint(tokens := range(span.start, span.end)):
            taken.update(tokens)
            kept.append(span)
    return kept


@Language.factory(
    "segcrf",
    default_config={"threshold": None, "spans_key": "segcrf", "overwrite_ents": False, "rules": None},
    assigns=["doc.spans", "doc.ents", "token.ent_iob", "token.ent_type"],
)
def make_span_tagger(
    nlp: Language,
    name: str,
    model: str,
    threshold: float | None,
    spans_key: str,
    overwrite_ents: bool,
    rules: str | None,
) -> SpanTagger:
    return SpanTagger(model, threshold, spans_key, overwrite_ents, rules)
