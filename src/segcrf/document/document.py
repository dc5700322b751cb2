"""The unit of input: a text, its tokens and its labelled spans."""

import logging
import math
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import NamedTuple, Self

from segcrf.document import checks
from segcrf.document.checks import Features
from segcrf.document.nesting import inner_spans
from segcrf.document.offsets import Offsets, align, check_size, make_offsets, offsets_of_joined, split_at, tokens_at
from segcrf.document.plain import PlainText
from segcrf.document.ranges import Match, parted, starts_outside, to_plain, to_tokens
from segcrf.document.schemes import OUTSIDE, spans_from_tags, tags_from_spans
from segcrf.document.spans import LabelledRange, Span
from segcrf.document.tags import read_tags
from segcrf.document.tokenizer import Tokenizer
from segcrf.errors import SegcrfError, brief

logger = logging.getLogger(__name__)

_DEFAULT_TOKENIZER = Tokenizer()
_EMPTY = ()


class _View(NamedTuple):
    """A document as a model reads it, and for each of its tokens the `places` that `PlainText.read` gives.

    `matches` are ranges of its tokens that the `searcher` found.
    """

    document: "Document | None" = None
    places: Sequence[float] | None = None
    searcher: object = None
    matches: Sequence[Match] = ()


_AS_IT_IS = _View()


class Document:
    """An immutable text, from one word to a book. A model uses context within a document, and never beyond it.

    Args:
        tokens: The tokens, which a model keeps as they are. The text is these, joined by spaces.
        spans: `(start, end, label)` in tokens, half-open, or `Span`s. They may nest, and not cross.
        sentence_starts: The index of each sentence's first token. No span crosses one.
        features: A dict of strings, booleans and numbers for each token.
        annotated_labels: The labels that were looked for, if not all: any other is unknown here, not absent.
    """

    __module__ = "segcrf"  # So that pickles name its public place.
    # A corpus is held as one string and one array a document. Tokens and `Span`s are made when first asked for.
    __slots__ = ("_features", "_labels", "_marks", "_offsets", "_spans", "_starts", "_text", "_tokens", "_view")
    _text: str
    _offsets: "Offsets | None"  # Of raw text, None until needed.
    _marks: tuple[LabelledRange, ...]  # The spans, in code points.
    _starts: tuple[int, ...] | None  # None for raw text.
    _features: tuple[Features, ...] | None
    _labels: frozenset[str] | None
    _tokens: tuple[str, ...] | None
    _spans: tuple[Span, ...] | None
    _view: _View | None  # None until a tokeniser has looked at the text.

    def __init__(
        self,
        tokens: Iterable[str],
        spans: Iterable[LabelledRange | Span] = (),
        sentence_starts: Iterable[int] = (),
        features: Iterable[Features] | None = None,
        *,
        annotated_labels: Iterable[str] | None = None,
    ) -> None:
        tokens = checks.check_tokens(tokens)
        ranges = checks.check_nested(checks.check_ranges(spans, len(tokens), in_tokens=True))
        text = " ".join(tokens)
        check_size(characters=len(text))
        offsets = offsets_of_joined(tokens)
        self._fill(
            text,
            offsets,
            tuple((offsets[2 * start], offsets[2 * end - 1], label) for start, end, label in ranges),
            checks.check_sentence_starts(sentence_starts, len(tokens), ranges),
            checks.check_features(features, len(tokens)),
            checks.check_labels(annotated_labels),
            _AS_IT_IS,
        )

    @classmethod
    def from_text(
        cls,
        text: str,
        spans: Iterable[LabelledRange | Span] = (),
        *,
        annotated_labels: Iterable[str] | None = None,
        tokens: Iterable[str] | None = None,
        sentence_starts: Iterable[int] = (),
        features: Iterable[Features] | None = None,
    ) -> Self:
        """Make a document of raw text, which a model cuts with its own tokeniser unless `tokens` are given.

        Spans are in code points, and lose any white space at their edges. Sentence starts and features need `tokens`.
        """
        if not isinstance(text, str):
            raise TypeError(f"The text must be a string: got {brief(text)}. For tokens use Document(tokens).")
        check_size(characters=len(text))
        is_bare = spans is _EMPTY and sentence_starts is _EMPTY and annotated_labels is None
        if is_bare and tokens is None and features is None:  # Text to tag, which needs no more checks.
            return cls.__new__(cls)._fill(text, None, (), None, None, None)
        marks = checks.check_ranges(spans, len(text), in_tokens=False)
        labels = checks.check_labels(annotated_labels)
        if tokens is None:
            if features is not None or any(checks.as_tuple(sentence_starts, "sentence_starts")):
                raise SegcrfError("Features and sentence starts belong to tokens. Give the tokens too.")
            trimmed = checks.check_nested(trim_span(text, mark) for mark in marks) if marks else ()
            return cls.__new__(cls)._fill(text, None, trimmed, None, None, labels)
        offsets = align(text, checks.check_tokens(tokens))
        length = len(offsets) // 2
        fitted = checks.check_nested(_fit_to_tokens(text, offsets, mark) for mark in marks)
        starts = checks.check_sentence_starts(sentence_starts, length, (to_tokens(offsets, mark) for mark in fitted))
        return cls.__new__(cls)._fill(text, offsets, fitted, starts, checks.check_features(features, length), labels)

    @classmethod
    def from_tags(
        cls,
        tokens: Iterable[str],
        tags: Iterable[str],
        features: Iterable[Features] | None = None,
        *,
        annotated_labels: Iterable[str] | None = None,
        scheme: str | None = None,
    ) -> Self:
        """Make a document from one tag a token, in IOB1, IOB2, BIOES, BILOU or BMES, or from plain labels.

        One sentence may not show whether `E-MAIL` ends a `MAIL` or is a label. `scheme` decides: `iob1`, `iob2`,
        `bioes`, `bilou`, `bmes`, `plain`, or `each-token` to make every token a span of its own tag.
        """
        tokens, tags = checks.check_tokens(tokens), checks.as_tuple(tags, "tags")
        if len(tags) != len(tokens):
            raise SegcrfError(f"There are {len(tags)} tags for {len(tokens)} tokens. Give one tag a token.")
        reading = read_tags(tags, scheme)
        if scheme is None and reading.is_plain and {tag[:2] for tag in tags} - {OUTSIDE} in ({"E-"}, {"L-"}, {"M-"}):
            logger.warning(
                "Read %s as plain labels. To say whether they are, give scheme=.", sorted({*tags} - {OUTSIDE})
            )
        if reading.repairs:
            logger.warning("%s", reading.warning)
        spans = spans_from_tags([reading.clean[tag] for tag in tags])
        return cls(tokens, spans, features=features, annotated_labels=annotated_labels)

    def _fill(
        self,
        text: str,
        offsets: "Offsets | None",
        marks: tuple[LabelledRange, ...],
        starts: tuple[int, ...] | None,
        features: tuple[Features, ...] | None,
        labels: frozenset[str] | None,
        view: _View | None = None,
    ) -> Self:
        self._text, self._offsets, self._marks = text, offsets, marks
        self._starts, self._features, self._labels = starts, features, labels
        self._tokens = self._spans = None
        if view is None and offsets is not None and (features or text == " ".join(tokens_at(text, offsets))):
            view = _AS_IT_IS  # Features belong to the given tokens, and those alone have no layout.
        self._view = view
        return self

    @property
    def text(self) -> str:
        """The text, whose code points a span's `start` and `end` count."""
        return self._text

    @property
    def tokens(self) -> tuple[str, ...]:
        """The tokens that were given. For raw text these are a default, and a model may cut it otherwise."""
        if self._tokens is None:
            self._tokens = tuple(tokens_at(self._text, self.offsets))
        return self._tokens

    @property
    def spans(self) -> tuple[Span, ...]:
        """The spans, in order of start, the outer first."""
        if self._spans is None:
            self._spans = tuple(
                Span(start, end, label, self._text[start:end], in_tokens[:2])
                for (start, end, label), in_tokens in zip(self._marks, self.ranges, strict=True)
            )
        return self._spans

    @property
    def sentence_starts(self) -> tuple[int, ...]:
        """The index of each sentence's first token. The first is 0, unless there are no tokens."""
        return ((0,) if self.offsets else ()) if self._starts is None else self._starts

    @property
    def features(self) -> tuple[Features, ...] | None:
        """Each token's features, if any were given."""
        return self._features

    @property
    def annotated_labels(self) -> frozenset[str] | None:
        """The labels that were looked for, or None if all were."""
        return self._labels

    def tags(self, scheme: str = "iob2") -> list[str]:
        """Write the spans as one tag a token, in `iob1`, `iob2`, `bioes`, `bilou` or `bmes`. They must not nest."""
        if inner := next(inner_spans(self._marks), None):
            raise SegcrfError(
                f"One tag a token cannot hold nested spans, and {brief(self._text[inner[0] : inner[1]])} lies in "
                'another. Use .spans, or read the corpus with overlaps="longest".'
            )
        return tags_from_spans(self.ranges, len(self), scheme)

    def sentences(self) -> list["Document"]:
        """Give each sentence as a document of its own."""
        starts = self.sentence_starts
        if len(starts) == 1:
            return [self]
        return [self._slice(start, end) for start, end in pairwise((*starts, len(self)))]

    # The rest is internal. Other packages of segcrf use these members, so they have no underscore.

    @property
    def has_tokens(self) -> bool:
        """Whether the tokens are settled. Those of raw text are only a default, until a model cuts it."""
        return self._starts is not None

    @property
    def offsets(self) -> Offsets:
        """Each token's start and end in the text, flat. It is shared, not copied: do not write to it."""
        if self._offsets is None:
            self._offsets = self.cut(_DEFAULT_TOKENIZER, keep_spans=True).offsets
        return self._offsets

    @property
    def marks(self) -> tuple[LabelledRange, ...]:
        """The spans as `(start, end, label)` in code points. Unlike `spans`, these need no tokens."""
        return self._marks

    @property
    def ranges(self) -> list[LabelledRange]:
        """The spans as `(start, end, label)` in tokens."""
        return [to_tokens(self.offsets, mark) for mark in self._marks]

    @property
    def plain(self) -> "Document":
        """What a model reads of a document that has been cut: no dress, and a new sentence after each break."""
        return self if self._view is None or self._view.document is None else self._view.document

    @property
    def plain_places(self) -> Sequence[float]:
        """For each token of `plain`, the index of its own here. A break's token is half way between two."""
        return range(len(self)) if self._view is None or self._view.places is None else self._view.places

    def cut(self, tokenizer: Tokenizer, *, keep_spans: bool) -> "Document":
        """Settle the tokens of raw text, and the `plain` form of any text.

        With `keep_spans`, a token is split where a span starts or ends inside it. Without, the spans are dropped
        unseen, so that a score never depends on them.
        """
        if self._view is not None:
            return self
        plain = tokenizer.undress(self._text)
        words = self.offsets if self.has_tokens else tokenizer.offsets((plain or self).text)
        return self.cut_as(plain, words, self._marks if keep_spans else ())

    def cut_as(self, plain: PlainText | None, words: Offsets, marks: tuple[LabelledRange, ...] = ()) -> "Document":
        """The rest of `cut`, given its tokens, or for raw text those of the `plain` form."""
        text, offsets, places = self._text, words, None
        if plain and plain.dress and not self.has_tokens:
            offsets, places = plain.to_original(words)
            check_size(tokens=len(offsets) // 2)
        if marks:
            offsets = split_at(offsets, (mark[:2] for mark in marks))
        starts = self._starts or ((0,) if offsets else ())
        cut = Document.__new__(Document)._fill(text, offsets, marks, starts, None, self._labels, _AS_IT_IS)
        if plain and (marks or self.has_tokens or any(sign for _, sign in plain.breaks)):
            cut._view = cut._read(plain)
        elif plain:  # The model's tokens are those that were just cut, and need not be spelt.
            starts = starts_outside((bisect_right(words, at) // 2 for at, _ in plain.breaks), len(words) // 2, [])
            seen = Document.__new__(Document)._fill(plain.text, words, (), starts, None, self._labels, _AS_IT_IS)
            cut._view = _View(seen, places)
        return cut

    def with_spans(
        self, spans: Iterable[LabelledRange | Span], annotated_labels: Iterable[str] | None = None
    ) -> "Document":
        """Copy it with other spans, in code points."""
        return Document.from_text(
            self._text,
            spans,
            annotated_labels=annotated_labels,
            tokens=self.tokens if self.has_tokens else None,
            sentence_starts=self._starts or (),
            features=self._features,
        )

    def with_matches(
        self, searcher: object, marks: Sequence[Match], plain: PlainText | None, *, split: bool
    ) -> "Document":
        """Copy a document that has been cut, to remember what was found in it. The `marks` may overlap.

        With `split`, a token is split where a mark starts or ends inside it. Without, the mark takes the whole token.
        """
        offsets = split_at(self.offsets, (mark[:2] for mark in marks)) if split and marks else self.offsets
        fields = self._marks, self._starts, self._features, self._labels
        copy = Document.__new__(Document)._fill(self._text, offsets, *fields, view := self._view or _AS_IT_IS)
        if plain and len(offsets) > len(self.offsets):
            view = copy._read(plain)
        ranges = parted((to_tokens(offsets, mark) for mark in marks), self.sentence_starts)
        copy._view = _View(view.document, view.places, searcher, to_plain(view.places, ranges) if marks else ())
        return copy

    def matches(self, searcher: object) -> Sequence[Match] | None:
        """What `with_matches` was given, in the tokens of `plain`; or None if this searcher has not read it."""
        return self._view.matches if self._view is not None and self._view.searcher is searcher else None

    def from_plain(self, spans: list[Span]) -> list[Span]:
        """Move spans that were found in `plain` to this text and its tokens."""
        if self._view is None or (places := self._view.places) is None:
            return spans
        moved: dict[LabelledRange, Span] = {}
        for span in spans:
            first, last = math.ceil(places[span.token_span[0]]), math.floor(places[span.token_span[1] - 1]) + 1
            if first < last:
                start, end = self.offsets[2 * first], self.offsets[2 * last - 1]
                found = Span(start, end, span.label, self._text[start:end], (first, last), span.probability)
                moved.setdefault(found[:3], found)
        return list(moved.values())

    def _read(self, plain: PlainText) -> _View:
        tokens, places, starts = plain.read(self.offsets)
        starts += (bisect_left(places, start) for start in self.sentence_starts)
        ranges = to_plain(places, self.ranges)
        breaks = starts_outside(starts, len(tokens), ranges)
        return _View(Document(tokens, ranges, breaks, annotated_labels=self._labels), places)

    def _slice(self, start: int, end: int) -> "Document":
        offsets = self.offsets[2 * start : 2 * end]
        first, last = offsets[0], offsets[-1]
        marks = self._marks[bisect_left(self._marks, (first,)) : bisect_left(self._marks, (last,))]
        return Document.__new__(Document)._fill(
            self._text[first:last],
            make_offsets([offset - first for offset in offsets]),
            tuple((left - first, right - first, label) for left, right, label in marks),
            (0,),
            self._features and self._features[start:end],
            self._labels,
            _AS_IT_IS if self._view is _AS_IT_IS else None,
        )

    def __len__(self) -> int:
        return len(self.offsets) // 2

    def __getstate__(self) -> tuple[object, ...]:
        offsets = self._offsets if self.has_tokens else None
        return self._text, offsets, self._marks, self._starts, self._features, self._labels

    def __setstate__(self, state: tuple[object, ...]) -> None:
        self._fill(*state)  # type: ignore[arg-type]

    def __eq__(self, other: object) -> bool:
        return self.__getstate__() == other.__getstate__() if isinstance(other, Document) else NotImplemented

    def __hash__(self) -> int:
        return hash((self._text, self._marks))

    def __repr__(self) -> str:
        return f"<Document {brief(self._text)}, {len(self._marks)} spans>"


def trim_span(text: str, mark: LabelledRange) -> LabelledRange:
    """Drop the white space at the edges of a span in code points."""
    start, end, label = mark
    covered = text[start:end]
    if covered.isspace():
        raise SegcrfError(f"The span {mark} covers only white space. Correct or remove it.")
    return end - len(covered.lstrip()), start + len(covered.rstrip()), label


def _fit_to_tokens(text: str, offsets: Offsets, mark: LabelledRange) -> LabelledRange:
    # A given token may itself be white space, so the span is tried as it stands before it is trimmed.
    if _is_whole_tokens(offsets, mark) or _is_whole_tokens(offsets, mark := trim_span(text, mark)):
        return mark
    raise SegcrfError(
        f"The span {mark}, {brief(text[mark[0] : mark[1]])}, starts or ends inside a token. "
        "Correct it, or give the text without tokens."
    )


def _is_whole_tokens(offsets: Offsets, mark: LabelledRange) -> bool:
    start, end, _ = to_tokens(offsets, mark)
    return start < end and (offsets[2 * start], offsets[2 * end - 1]) == mark[:2]
