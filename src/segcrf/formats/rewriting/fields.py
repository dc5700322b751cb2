"""A record of named fields, as JSON, CSV and Parquet have them.

The new record has the shape of the old. No format's fields are trusted to be all there is: a span is whatever has a
label or a quote at its offsets, tokens are whatever spells the text, and every other string may hold a name.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import cache
from itertools import chain
from typing import Any

from segcrf.document import Document
from segcrf.document.edits import MASK, may_be_a_name
from segcrf.document.offsets import align
from segcrf.errors import SegcrfError
from segcrf.formats.catalog.doccano import DoccanoReader
from segcrf.formats.catalog.huggingface import INNER_TAGS
from segcrf.formats.cells import looks_like_tag
from segcrf.formats.json_records import LABELLING_FIELDS, JsonReader, by_rows, in_any_case, whole_number
from segcrf.formats.json_values import parse_container
from segcrf.formats.labelling import OFFERED_LABELS, is_quoted
from segcrf.formats.offsets import COUNTINGS, Counting, Ruler
from segcrf.formats.parts import Reader
from segcrf.formats.record import NO_TEXT, Place, Record
from segcrf.formats.rewriting.literals import replace_literals
from segcrf.formats.rewriting.pages import Censor, Page

# An annotation tool's own, in which a lone word is a code.
_TOOLS_FIELDS = frozenset(
    {*LABELLING_FIELDS, "ents", "sents", "ner", "alternatives", "drafts", "relations", "extractions", "cats"}
)
# Within those, and within spans: what holds a label, or a setting of the tool.
_LABELS = frozenset({"label", "labels", "type", "entity_type", "entity_group", "extraction_class", "category", "class"})
_SETTINGS = frozenset({"from_name", "to_name", "origin", "answer", "model_version", "ws"})
_GRAMMAR = frozenset({"pos", "upos", "xpos", "tag", "dep", "deprel", "morph", "chunk"})
# Anywhere: lists of labels, and Prodigy's verdict.
_OF_LABELS = frozenset(
    {"annotated_labels", "ner_labels", "ner_tags", "input_tags", "classes", OFFERED_LABELS, "_view_id"}
) | {INNER_TAGS, "input_inner_tags"}
_VERDICTS = ("accept", "reject", "ignore")
_EDGES = (("start", "end"), ("start_offset", "end_offset"), ("start_char", "end_char"))
_KNOWN = _LABELS | _TOOLS_FIELDS | {"id", "text", "tokens", "data", "value", "result", "start", "end"}
_PIECES = re.compile("token|piece|subword")


def records_in(reader: JsonReader, place: Place, written: str, value: Any) -> list[Record]:
    """An object with no text of its own, such as a chat's messages, is no fault here: all its strings are read."""
    records = list(reader.records_of(place, written, value))
    if isinstance(value, dict) and any(record.error for record in records):
        fields, names = in_any_case(value), (*reader.text_fields, reader.options.text_field, "tokens", "tokenized_text")
        records = records if any(fields.get(name) is not None for name in names) else []
    return records or [Record(place, NO_TEXT)]


def rewrite_fields(value: Any, records: Sequence[Record], reader: Reader, censor: Censor) -> Any:
    """Redact the object or the spaCy pair from which these records were read."""
    is_doccano = isinstance(reader, DoccanoReader) or (isinstance(value, dict) and DoccanoReader.owns(value))
    counting = Counting(reader.options.offsets or ("utf16" if is_doccano else "codepoints"))
    documents = {record.text: record.document for record in records}
    return censor.redact(records, lambda page: _Rewriter(page, documents, counting).record(value))


class _Rewriter:
    def __init__(self, page: Page, documents: dict[str, Document], counting: Counting) -> None:
        self._page, self._ledger, self._documents, self._counting = page, page.ledger, documents, counting
        self._document = next(iter(documents.values()))
        self._ruler = cache(Ruler)
        self._field = ""
        self._is_embedded = False

    def record(self, value: Any) -> Any:
        if not isinstance(value, dict):
            return self._value(value, "")
        rewritten = {}
        for field, (name, member) in zip(_names(value, self._page.label), value.items(), strict=True):
            self._field = field
            rewritten[field] = self._top(member, name.strip())
        return rewritten

    @property
    def _is_tools(self) -> bool:
        return self._field.strip().lower().removeprefix("input_") in _TOOLS_FIELDS

    def _top(self, value: Any, name: str) -> Any:
        """A list may have an item for each token."""
        text, key = self._document.text, name.lower()
        if not isinstance(value, list) or not value or self._ledger.keeps(key) or key in _OF_LABELS:
            return self._value(value, name, is_top=True)
        words: list[Any] = [
            item.get("text") if isinstance(item, dict) and "start" not in item else item for item in value
        ]
        are_words = all(isinstance(word, str) for word in words)
        if are_words:
            with suppress(SegcrfError):
                return self._tokens(value, align(text, words), are_tokens=True)
            if _PIECES.search(key):  # There is no telling which pieces spell a name.
                return self._masked(value) if self._page.read(text) != text else value
        is_flat = all(isinstance(item, str | None) for item in value) or key == "features"
        if is_flat and self._document.has_tokens and len(value) == len(self._document):
            is_kept = key in _GRAMMAR or (are_words and any(map(looks_like_tag, words)))
            return (
                self._labels(value, name)
                if is_kept and are_words
                else self._tokens(value, self._document.offsets, are_tokens=False)
            )
        return self._value(value, name, is_top=True)

    def _tokens(self, items: list[Any], offsets: Sequence[int], are_tokens: bool) -> list[Any]:
        text, rewritten = self._document.text, []
        for item, start, end in zip(items, offsets[::2], offsets[1::2], strict=True):
            old, new = text[start:end], self._page.part(text, start, end)
            rewritten.append(new if are_tokens and isinstance(item, str) else self._about(item, self._field, old, new))
        return rewritten

    def _masked(self, pieces: list[Any]) -> list[Any]:
        self._ledger.changed.add(self._field)
        return [piece | {"text": MASK} if isinstance(piece, dict) else MASK for piece in pieces]

    def _value(self, value: Any, name: str, is_top: bool = False) -> Any:
        key = name.lower()
        if isinstance(value, str) and value in self._documents:
            return self._page.read(value)
        if self._ledger.keeps(key) or (key == "answer" and value in _VERDICTS):
            return value
        if key in _OF_LABELS or (not is_top and self._is_tools and key in _LABELS | _SETTINGS):
            return self._labels(value, name)
        return self._data(value, name, is_top)

    def _labels(self, value: Any, name: str) -> Any:
        if isinstance(value, list) and all(isinstance(item, str | int) for item in value):
            return [self._page.label(item) if isinstance(item, str) else item for item in value]
        return self._page.label(value) if isinstance(value, str) else self._data(value, name)

    def _data(self, value: Any, name: str, is_top: bool = False) -> Any:
        match value:
            case str():
                return self._string(value, name)
            case [str(text), dict(fields)] if text in self._documents:
                self._document = self._documents[text]
                return [self._page.read(text), self.record(fields)]
            case [int(start), int(end), str(), *_] if self._is_tools:
                found = None if name.lower() == "ner" else self._find(start, end, None)  # GLiNER counts tokens.
                return [*(found[0] if found else (start, end)), *self._labels(value[2:], name)]
            case list() | tuple():
                return type(value)(self._value(item, name, is_top) for item in value)
            case dict() if (rows := by_rows(value)) is not value:
                rows = self._data(rows, name)
                return {column: [row[column] for row in rows] for column in value}
            case dict():
                return self._span(value, name.lower()) or self._object(value)
        if not (isinstance(value, bool | None) or self._is_tools or name == "sentence_starts"):
            self._ledger.unjudged.add(self._field)
        return value

    def _string(self, text: str, name: str) -> str:
        if not self._is_embedded and (inner := parse_container(text)) is not None:
            self._is_embedded = True
            rewritten = replace_literals(text, inner, self._value(inner, name))
            self._is_embedded = False
            return rewritten
        return self._page.field(name, text, is_code=self._is_tools, within=self._field)

    def _object(self, members: dict[str, Any]) -> dict[str, Any]:
        """Its names may be data, as in `{"Mira Voss": "PER"}`."""

        def rename(name: str) -> str:
            if " " in name and may_be_a_name(name):
                return self._page.field("", name, within=self._field)
            return self._page.id(name) if _KNOWN.isdisjoint(members) else self._page.label(name)

        values = (self._value(member, str(name)) for name, member in members.items())
        return dict(zip(_names(members, rename), values, strict=True))

    def _span(self, item: dict[str, Any], key: str) -> dict[str, Any] | None:
        """Move a span, a token or a sentence. Give None if this is no range of a text."""
        quote = item["text"] if isinstance(item.get("text"), str) else None
        if quote is None and key not in ("tokens", "sents") and _LABELS.isdisjoint(item):
            return None
        names = next((pair for pair in _EDGES if pair[0] in item), ())
        try:
            start, end = (
                (whole_number(item.get(name), name, item) for name in names) if names else self._of_tokens(item)
            )
        except SegcrfError:
            return None
        if not (found := self._find(start, end, quote)):
            return None
        edges, old, new = found
        rewritten: dict[str, Any] = self._about(item, "", old, new)
        rewritten |= zip(names, edges if edges != (start, end) else map(item.get, names), strict=False)
        return rewritten if quote is None else rewritten | {"text": quote if old == new else new}

    def _of_tokens(self, item: dict[str, Any]) -> tuple[int, int]:
        match item.get("token_span"):
            case [int(first), int(last)] if self._document.has_tokens and 0 <= first < last <= len(self._document):
                return self._document.offsets[2 * first], self._document.offsets[2 * last - 1]
        raise SegcrfError("It has no range.")

    def _find(self, start: int, end: int, quote: str | None) -> tuple[tuple[int, int], str, str] | None:
        """Give a range's new offsets, and its old and new text. A quote shows what it counts, and in which text."""
        for text in chain([self._document.text], self._documents if quote else ()):
            for counting in (self._counting, *(COUNTINGS if quote else ())):
                first, last = map(self._ruler(text, counting).to_code_point, (start, end))
                if first is None or last is None or not 0 <= first <= last <= len(text):
                    continue
                if quote is None or is_quoted(text[first:last], quote):
                    ruler = self._ruler(self._page.read(text), counting)
                    start, end = (ruler.from_code_point(self._page.move(text, edge)) for edge in (first, last))
                    return (start, end), text[first:last], self._page.part(text, first, last)
        return None

    def _about(self, value: Any, name: str, old: str, new: str) -> Any:
        """Rewrite what describes a span or a token."""
        key = name.lower()
        if self._ledger.keeps(key):
            return value
        match value:
            case str() if key in _LABELS | _SETTINGS | _GRAMMAR:
                return self._page.label(value, old, new)
            case str() if key == "id":
                return self._page.id(value)
            case str():
                return new if value == old else self._page.beside(name, value, old, new)
            case list():
                return [self._about(item, name, old, new) for item in value]
            case dict():
                return {inner: self._about(member, str(inner), old, new) for inner, member in value.items()}
        return value


def _names(members: dict[Any, Any], rename: Callable[[str], str]) -> Iterator[Any]:
    """Yield an object's new names. One that has changed ends in its place, if it would otherwise be another's too."""
    taken = set(members)
    for place, name in enumerate(members, 1):
        new = rename(name) if isinstance(name, str) and name.strip().lower() not in _KNOWN else name
        taken.add(new := f"{new} {place}" if new != name and new in taken else new)
        yield new
