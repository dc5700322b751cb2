"""One unit of a file, on its way from a reader to training, or through a tagger to a writer."""

from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Self

from segcrf.document import Document
from segcrf.document.nesting import is_flat, uncrossed
from segcrf.document.spans import LabelledRange, Span
from segcrf.errors import SegcrfError

NO_TEXT = Document(())


class Place(NamedTuple):
    """Where in a file something is. With no `number` it is the whole file."""

    file: str
    number: int = 0
    unit: str = "line"

    def __str__(self) -> str:
        return f"{self.file}, {self.unit} {self.number}" if self.number else self.file


class Annotation(NamedTuple):
    """A span as it was saved, with the text that it claims to cover if the format has that."""

    start: int
    end: int
    label: str
    quote: str | None = None


@dataclass
class Labels:
    """What a file says of one record's spans, not yet checked.

    Attributes:
        annotations: Spans by their offsets.
        counted_in: What the format's own tool counts, `codepoints` or `utf16`; None if offsets were worked out
            from tokens, so that `--offsets` does not apply.
        tags: Or one tag for each row, as written. An empty one ends a span, as a sentence's end does.
        positions: [rows + 1]; how many tokens come before each row. By default every row is a token.
        looked_for: The record's `annotated_labels`.
        inner_tags: Further layers, each like `tags`.
    """

    annotations: list[Annotation] = field(default_factory=list)
    counted_in: str | None = "codepoints"
    tags: Sequence[str] = ()
    positions: Sequence[int] | None = None
    looked_for: Any = None
    inner_tags: Sequence[Sequence[str]] = ()

    @property
    def layers(self) -> tuple[Sequence[str], ...]:
        return self.tags, *self.inner_tags


@dataclass(slots=True)
class Record:
    """A text as a reader found it, and then what was learnt of it. A reader gives the first four attributes.

    Attributes:
        document: Its text, with any tokens and features. It has no spans until a corpus is collected.
        fields: The input's own fields, to be passed on.
        labels: None in a format that holds no labels. A function parses them only when they are wanted, so that faulty
            labels never stop tagging; it gives None for a record that is to be left out of a corpus.
        lines: The line of each token, where a file has one for each.
        original: Whatever its format's writer needs to write it back as it came.
        written: In a format of paragraphs, its lines with their numbers. A corpus does not keep them.
        error: Why it cannot be read or tagged, with its place.
        gold: The spans of its labels, in code points, once those are parsed.
        is_marked: Whether it had any span, even one that `--labels` left out.
        by_nested_model: Whether a `predicted` span may lie in another, and not only as its alternative.
    """

    place: Place
    document: Document
    fields: dict[str, Any] = field(default_factory=dict)
    labels: Labels | Callable[["Record"], Labels | None] | None = None
    lines: Sequence[int] = ()
    original: Any = None
    written: list[tuple[int, str]] = field(default_factory=list)
    error: str = ""
    gold: Sequence[LabelledRange] | None = None
    is_marked: bool = False
    predicted: Sequence[Span] | None = None
    alternatives: Sequence[tuple[float, Sequence[Span]]] | None = None
    by_nested_model: bool = False

    @classmethod
    def bad(cls, place: Place, written: str, cause: object) -> Self:
        """Stand in for what cannot be parsed, so that `--on-error keep` can pass it through."""
        return cls(place, NO_TEXT, {"input": written}, error=f"{place}: {cause}")

    def fail(self, cause: object) -> None:
        self.fields = self.fields or {"input": self.document.text}
        self.document, self.labels, self.error = NO_TEXT, None, f"{self.place}: {cause}"

    @property
    def has_text(self) -> bool:
        return self.document is not NO_TEXT

    @property
    def is_filler(self) -> bool:
        """Whether it holds only what follows a file's last text, for a writer that keeps the input's layout."""
        return self.document is NO_TEXT and not self.error

    @property
    def text(self) -> str:
        """The document's text; for a bad record, whatever best shows a person what it was."""
        if not self.error:
            return self.document.text
        texts = (self.fields.get(name) for name in ("text", "input"))
        return next((text for text in texts if isinstance(text, str) and text.strip()), self.error)

    @property
    def spans(self) -> Sequence[Span]:
        """The spans to write: a model's, or else the document's own."""
        return self.document.spans if self.predicted is None else self.predicted

    @property
    def is_nested(self) -> bool:
        """Whether its `spans` need an output that can hold one inside another."""
        return not is_flat(self.document.marks) if self.predicted is None else self.by_nested_model

    @property
    def nested_spans(self) -> list[Span]:
        """Its `spans`, with only the likelier of two that exclude each other, as they may with a threshold."""
        return uncrossed(sorted(self.spans, key=lambda span: -span.probability)) if self.is_nested else self.flat_spans

    @property
    def flat_spans(self) -> list[Span]:
        """The same, for an output in which no span can lie in another."""
        if self.is_nested:
            whose = f"those of {self.place}" if self.predicted is None else "this model gives"
            remedy = "or --overlaps longest" if self.predicted is None else "which `segcrf convert` can make columns of"
            raise SegcrfError(f"This output cannot hold nested spans, such as {whose}. Use --to jsonl, {remedy}.")
        kept: list[Span] = []
        for span in self.spans:
            if not kept or kept[-1].end <= span.start:
                kept.append(span)
            elif span.probability > kept[-1].probability:
                kept[-1] = span
        return kept

    def fields_with(self, added: dict[str, Any], aside: Collection[str] = ()) -> dict[str, Any]:
        """Its fields and some more. One that would be lost, such as gold `spans`, moves to `input_spans`.

        So do those named in `aside`, in any case, to which the output would give another meaning.
        """
        if self.error:
            added = added | {"error": self.error}
        if not self.fields:
            return added
        merged = self.fields | added
        moved = [name for name in added if name in self.fields and self.fields[name] != added[name]]
        for name in self.fields if aside else ():
            if name.strip().lower() in aside and name not in added:
                moved.append(name)
                del merged[name]
        for name in moved:
            spare = f"input_{name}"
            while spare in merged:
                spare = f"input_{spare}"
            merged[spare] = self.fields[name]
        return merged

    def place_of(self, token: int) -> Place:
        """The line of a token, if the file has a line for each, or else the record's place."""
        return self.place._replace(number=self.lines[min(token, len(self.lines) - 1)]) if self.lines else self.place


@contextmanager
def located(place: object) -> Iterator[None]:
    """Put a place before the message of a user's mistake."""
    try:
        yield
    except SegcrfError as error:
        raise SegcrfError(f"{place}: {error}") from None
