"""JSON whose spans are a quote and a label, as language models write them. Any offsets may be wrong."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, NamedTuple

from segcrf.document.nesting import uncrossed, with_parents
from segcrf.errors import SegcrfError, brief
from segcrf.formats import Annotation, Labels, Record, Source
from segcrf.formats.json_records import Fields, JsonReader, by_rows, in_any_case
from segcrf.formats.quotes import QuotedText
from segcrf.formats.report import UNANNOTATED, Repair

UNFOUND = Repair("unfound_quotes", "Quotes left out because they are not in their text as whole words")
RECASED = Repair("recased_quotes", "Quotes found only in another letter case")
AMBIGUOUS = Repair(
    "ambiguous_quotes", "Quotes left out because they have two labels; no token of their text is taken for O"
)

_ANSWERS = ("spans", "entities", "named_entities", "extractions", "output", "response", "labels", "label")
_LABELS = ("label", "type", "entity_type", "entity_group", "extraction_class", "category", "class", "tag", "entity")
_QUOTES = ("text", "quote", "entity_text", "extraction_text", "mention", "word", "entity", "span", "name", "value")
_FENCED = re.compile(r"```(?i:json)?(.*?)```", re.DOTALL)


class _Quote(NamedTuple):
    """One item of an answer.

    Attributes:
        text: None if it has only offsets.
        item: The object that it was, or None for two bare strings, which may be the other way round.
    """

    text: str | None
    label: str
    item: Fields | None = None


class QuoteReader(JsonReader):
    names = ("quotes",)
    title = "JSON with spans given by quote"
    priority = 55
    text_fields = ("text", "input")

    def __init__(self, source: Source) -> None:
        super().__init__(source)
        # Whether it is {"PER": "Mira"} or {"Mira": "PER"} shows in which side the texts hold.
        votes = 0
        for fields in self.sample:
            with suppress(SegcrfError):
                text = QuotedText(str(next(filter(None, map(fields.get, (self._text_field, *self.text_fields))), "")))
                bare = [quote for quote in _quotes_in(fields) or () if quote.item is None]
                votes += sum(bool(text.find(label)) - bool(text.find(quote or "")) for quote, label, _ in bare)
        self._is_reversed = votes > 0

    @staticmethod
    def owns(fields: Fields) -> bool:
        """Any object has bare strings, so those are evidence only if the text holds one."""
        texts = [value.lower() for name, value in fields.items() if isinstance(value, str) and name not in _ANSWERS]
        with suppress(SegcrfError):
            return any(
                not _has_offsets(item) if item else any(str(side).lower() in text for side in pair for text in texts)
                for *pair, item in _quotes_in(fields) or ()
            )
        return False

    def labels(self, fields: Fields, record: Record) -> Labels | None:
        if (quotes := _quotes_in(fields)) is None:
            self.report.note(UNANNOTATED, record.place)
            return None
        placed, unplaced = list[Annotation](), defaultdict[str, list[str]](list)
        for quote, label, item in quotes:
            if item is None and self._is_reversed:
                quote, label = label, str(quote)
            if spans := self._by_offsets(_Quote(quote, label, item), record.text):
                placed += spans
            else:
                unplaced[str(quote).strip()].append(label.strip())
        return self._search(unplaced, placed, record)

    def _by_offsets(self, quote: _Quote, text: str) -> list[Annotation]:
        """Trust offsets only where they cover the quote, or there is none."""
        if quote.text is None:
            return self.parse_span({**(quote.item or {}), "label": quote.label})
        match quote.item:
            case {"start": int(start), "end": int(end)} if 0 <= start < end <= len(text):
                return [Annotation(start, end, quote.label.strip())] * (text[start:end] == quote.text)
        return []

    def _search(self, quotes: dict[str, list[str]], placed: list[Annotation], record: Record) -> Labels:
        """Mark each occurrence that overlaps no placed span and no longer quote, as `York` may `New York`."""
        text, renaming = QuotedText(record.text), self.options.renaming
        found: defaultdict[tuple[int, int], list[str]] = defaultdict(list)
        for quote, labels in quotes.items():
            if not (ranges := text.find(quote)):
                ranges = text.find(quote, any_case=True)
                self.report.note(RECASED if ranges else UNFOUND, record.place)
            for edges in ranges:
                found[edges] += labels
        taken, ambiguous = bytearray(len(record.text)), set()
        for span in placed:
            taken[span.start : span.end] = b"\1" * len(taken[span.start : span.end])
        for start, end in sorted(found, key=lambda edges: (edges[0] - edges[1], edges[0])):
            if not any(taken[start:end]):
                taken[start:end] = b"\1" * (end - start)
                if len({renaming.get(label, label) for label in found[start, end]}) > 1:
                    ambiguous.add(record.text[start:end])
                else:
                    placed.append(Annotation(start, end, found[start, end][0]))
        self.report.note(AMBIGUOUS, record.place, len(ambiguous))
        return Labels(placed + _only_inside(found, placed, record.text), None, looked_for=() if ambiguous else None)


def _only_inside(found: dict[tuple[int, int], list[str]], placed: list[Annotation], text: str) -> list[Annotation]:
    """A quote that is found only inside other spans was meant there. With the same label, it merely repeats one."""
    marked = {text[span.start : span.end].casefold() for span in placed}
    unmarked = {
        Annotation(start, end, labels[0])
        for (start, end), labels in found.items()
        if len({*labels}) == 1 and text[start:end].casefold() not in marked
    }
    nested = with_parents(uncrossed(placed + sorted(unmarked)))
    return [span for span, around in nested if span in unmarked and around and around[-1].label != span.label]


def _quotes_in(fields: Fields) -> list[_Quote] | None:
    """Read the first field that may hold an answer. A missing one, or prose in its place, is no answer."""
    answer = next((fields[name] for name in _ANSWERS if fields.get(name) is not None), None)
    if isinstance(answer, str):
        try:
            answer = json.loads(match[1] if (match := _FENCED.search(answer)) else answer)
        except (ValueError, RecursionError):
            return None
    return None if answer is None else list(_quotes(answer))


def _quotes(answer: Any) -> Iterator[_Quote]:
    if isinstance(answer, dict):
        inner = in_any_case(answer)
        if name := next((name for name in _ANSWERS[:4] if isinstance(inner.get(name), list | dict)), None):
            answer = inner[name]
    answer = by_rows(answer)
    if not isinstance(answer, list | dict):
        raise SegcrfError(f"the spans must be a list or an object, and not {brief(answer)}.")
    for item in answer if isinstance(answer, list) else [answer]:
        match item:
            case [str(quote), str(label)]:
                yield _Quote(quote, label)
            case [int(start), int(end), str(label)]:
                yield _Quote(None, label, {"start": start, "end": end})
            case dict() if quoted := _labelled(in_any_case(item)):
                yield quoted
            case dict() if item is answer or (
                len(item) == 1 and in_any_case(item).keys().isdisjoint(_QUOTES + _LABELS)
            ):
                yield from (quote for label in item for quote in _under(label, item[label]))
            case _:
                raise SegcrfError(f"the span {brief(item)} needs a 'text' and a 'label', both strings.")


def _labelled(item: Fields) -> _Quote | None:
    """Read an object with a label. `entity` is the quote in some, and the label in others."""
    label = next((name for name in _LABELS if isinstance(item.get(name), str)), None)
    quote = next((item[name] for name in _QUOTES if name != label and isinstance(item.get(name), str)), None)
    return _Quote(quote, item[label], item) if label and (quote is not None or _has_offsets(item)) else None


def _under(label: str, value: Any) -> Iterator[_Quote]:
    """Read what an object has under a label: one quote, several, or null."""
    for item in value if isinstance(value, list) else [] if value in (None, "") else [value]:
        if isinstance(item, str):
            yield _Quote(item, label)
        elif isinstance(item, dict) and (quote := _labelled({**in_any_case(item), "label": label})):
            yield quote
        else:
            raise SegcrfError(f"the quotes under {label!r} must be strings, and not {brief(item)}.")


def _has_offsets(item: Fields | None) -> bool:
    return item is not None and any(item.get(name) is not None for name in ("start", "start_offset", "token_span"))
