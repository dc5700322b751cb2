"""What the JSON formats share: a record is an object, with a text or tokens, and with spans in one of a few shapes."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import partial
from itertools import islice
from typing import Any, ClassVar, TypeAlias

from segcrf.document import Document, checks
from segcrf.errors import SegcrfError, brief
from segcrf.formats.json_values import as_object, parse_values
from segcrf.formats.labelling import name_number
from segcrf.formats.parts import Reader, readers
from segcrf.formats.record import NO_TEXT, Annotation, Labels, Place, Record
from segcrf.formats.report import Repair
from segcrf.formats.rows import SAMPLE_RECORDS, Rows, Typed
from segcrf.formats.source import Source

Fields: TypeAlias = Mapping[str, Any]
"""An object, whose names can also be looked up in lower case."""

SPAN_FIELDS = ("spans", "entities", "label", "labels")
PARTS_OF_A_TEXT = ("tokens", "features", "sentence_starts", "annotated_labels")
LABELLING_FIELDS = (*SPAN_FIELDS, "annotations", "completions", "predictions", "annotated_labels")
"""Those that could be taken for the labels, when a record comes back from another tool."""
MISSING = Repair("missing_spans", "Records with no field for spans, read as having none")
UNREAD = Repair(
    "unread_spans", "Records read as having no span, though a field seems to hold some; if so, rename it to 'spans'"
)
IGNORED_TOKENS = Repair("ignored_tokens", "Records read as raw text, since their tokens do not spell it")

_UNREAD_ON_PURPOSE = re.compile("spans|input_.*", re.IGNORECASE)  # Rejected, or moved aside by `tag`.
# A bracket alone is not enough, since it may be the first token of a column file.
_JSON_START = re.compile(r"""\s*+(\[\s*+\]\s*+$|(\[\s*+)?(\{\s*+(["'].*["']\s*:|\})|\[\s*+".*",\s*\{))""")


class JsonReader(Reader, ABC):
    """A format whose records are JSON objects. A subclass says which are its own, and where their labels are.

    Attributes:
        text_fields: Where its text may be, if `--text-field` names no field.
        checks_tokens: Whether tokens that do not spell the text are an error. Otherwise they are ignored.
    """

    suffixes = (".jsonl", ".ndjson", ".json")
    flags = ("text_field",)
    holds_features = True
    text_fields: ClassVar[tuple[str, ...]] = ("text",)
    checks_tokens: ClassVar[bool] = False

    def __init__(self, source: Source) -> None:
        super().__init__(source)
        self.sample = source.sniffed(_sample_of)
        self.is_by_line = all(line.startswith("{") and line.rstrip().endswith("}") for line in source.sample if line)
        self._text_field = self.options.text_field

    @classmethod
    def recognises(cls, source: Source) -> bool:
        return any(cls.owns(fields) for fields in source.sniffed(_sample_of) if not is_tagged(fields))

    @staticmethod
    @abstractmethod
    def owns(fields: Fields) -> bool:
        """Whether this record is evidence of the format."""

    @abstractmethod
    def labels(self, fields: Fields, record: Record) -> Labels | None:
        """As `Record.labels`."""

    def read(self) -> Iterator[Record]:
        source = self.source
        values = (
            source.values() if isinstance(source, Rows) else parse_values(source.blocks(), source.name, source.is_live)
        )
        for place, written, value in values:
            yield from self.records_of(place, written, value)

    def records_of(self, place: Place, written: str, value: object) -> Iterator[Record]:
        """Give the `records` of any value, or else one bad record."""
        if isinstance(value, dict) or isinstance(value := as_object(value), dict):
            try:
                yield from self.records(place, value)
            except SegcrfError as error:
                yield Record(place, NO_TEXT, value, error=f"{place}: {error}")
        else:
            shape = f'a record must be an object, such as {{"text": ...}}, and not {brief(value)}.'
            yield Record.bad(place, written, value if isinstance(value, SegcrfError) else shape)

    def records(self, place: Place, value: dict[str, Any]) -> Iterable[Record]:
        fields = in_any_case(value)
        lists = (name for name in fields if isinstance(fields[name], list) and name not in PARTS_OF_A_TEXT)
        may_have_labels = self.source.reading.is_corpus or any(lists) or self.owns(fields)
        labels = partial(self._labels, fields) if may_have_labels else None
        return [Record(place, self.document(fields, place), value, labels)]

    def document(self, fields: Fields, place: Place) -> Document:
        """Take the text, the tokens, and what goes with them. Given tokens only, the text is those joined by spaces."""
        names = self.text_fields if self._text_field == "text" else (self._text_field, self._text_field.lower())
        name = next((name for name in names if name in fields), None)
        text, tokens = fields[name] if name else None, fields.get("tokens")
        # Without tokens, fields such as `features` or a count named `tokens` are the user's own.
        if isinstance(tokens, list) and name != "tokens":
            tokens = checks.check_tokens([each.get("text", "") if isinstance(each, dict) else each for each in tokens])
            text = " ".join(tokens) if text is None else text
        else:
            tokens = None
        if text is None and name is None:
            present = list(dict.fromkeys(map(str.lower, fields)))
            raise SegcrfError(f"the record has no {names[0]!r}, only {brief(present)}. Name one with --text-field.")
        if type(text) is not str:
            raise SegcrfError(f"{name!r} must be a string, and not {brief(text)}.")
        if tokens and isinstance(tokens[0], Typed):
            raise SegcrfError(f"'tokens' must be strings, and not {brief(tokens)}.")
        if tokens is not None and not (self.checks_tokens or spell(tokens, text)):
            tokens = None  # Such as word pieces, which were only for display.
            self.report.note(IGNORED_TOKENS, place)
        if tokens is None:
            return Document.from_text(text)
        starts, features = fields.get("sentence_starts") or (), _given(fields, "features")
        return Document.from_text(text, tokens=tokens, sentence_starts=starts, features=features)

    def document_of_tokens(self, fields: Fields, place: Place) -> Document:
        """Where the labels belong to the tokens, it is the text that gives way if the two differ."""
        text, tokens = fields.get("text"), list(map(str, list_in(fields, "tokens")))
        agree = fields.get("tokens") is None or (isinstance(text, str) and spell(tokens, text))
        return JsonReader.document(self, fields if agree else {**fields, "text": None}, place)

    def spans_in(self, fields: Fields, names: Sequence[str], place: Place) -> list[Any]:
        """Take the list in the first of these fields that is filled. Labels in another format's field are an error."""
        present = [name for name in names if fields.get(name) is not None]
        if not present:
            if other := next((name for name in (*SPAN_FIELDS, "ner_tags", "annotations") if fields.get(name)), None):
                raise SegcrfError(
                    f"the record has {other!r} and no {names[0]!r}. Keep to one format, or give --format."
                )
            self.report.note(MISSING, place)
        return next(filter(None, (list_in(fields, name) for name in present)), [])

    def parse_spans(self, items: list[Any], fields: Fields, document: Document, unit: str = "codepoints") -> Labels:
        """Place spans by `token_span` if all of them have it and the tokens are given, or else by their offsets."""
        by_tokens = document.has_tokens and all(isinstance(item, dict) and "token_span" in item for item in items)
        placed = [_with_edges(item, document) for item in items] if by_tokens else items
        annotations = [annotation for item in placed for annotation in self.parse_span(item)]
        if document.has_tokens and not by_tokens and document.text not in fields.values():
            _refuse_token_indices(annotations, document)
        return Labels(annotations, None if by_tokens else unit)

    def parse_span(self, item: object) -> list[Annotation]:
        """Read `[start, end, label]`, or an object with those, as one annotation for each label that it has."""
        if isinstance(item, list) and len(item) == 3:
            item = dict(zip(("start", "end", "label"), item, strict=True))
        if not isinstance(item, dict):
            raise SegcrfError(f"a span must be [start, end, label] or an object, and not {brief(item)}.")
        start, end = (whole_number(item.get(name, item.get(f"{name}_offset")), name, item) for name in ("start", "end"))
        labels = [item["label"]] if "label" in item else list_in(item, "labels")
        if self.options.label_names:
            labels = [name_number(str(label), self.options) if type(label) is int else label for label in labels]
        if not labels or not all(isinstance(label, str) and label.strip() for label in labels):
            remedy = (
                "Name numbers with --label-names" if int in map(type, labels) else "A label is a string, and not empty"
            )
            raise SegcrfError(f"the span {brief(item)} has no label. {remedy}.")
        quote = item.get("text")
        return [Annotation(start, end, label.strip(), quote if isinstance(quote, str) else None) for label in labels]

    def _labels(self, fields: Fields, record: Record) -> Labels | None:
        labels = self.labels(fields, record)
        if labels:
            others = (value for name, value in fields.items() if not _UNREAD_ON_PURPOSE.fullmatch(name))
            is_empty = not (labels.annotations or labels.tags)
            if is_empty and (any(map(holds_spans, others)) or (fields.get("spans") == [] and fields.get("entities"))):
                self.report.note(UNREAD, record.place)
            if (listed := _given(fields, "annotated_labels")) is not None:
                labels.looked_for = listed
        return labels


def reader_of(rows: Rows) -> JsonReader:
    """Open rows in the JSON format that was given, or else in the first that recognises them."""
    given, every = (
        [each for each in readers(name) if issubclass(each, JsonReader)] for name in (rows.options.format, None)
    )
    *particular, last_resort = given or every
    return next((reader for reader in particular if reader.recognises(rows)), last_resort)(rows)


def is_json(source: Source) -> bool:
    start = "".join(line[:1000] for line in islice(filter(str.strip, source.sample), 5))
    return source.suffix in JsonReader.suffixes or bool(_JSON_START.match(start))


def _sample_of(source: Source) -> list[Fields]:
    parsed = parse_values([(1, "\n".join(source.sample))], source.name) if is_json(source) else ()
    values = source.first if isinstance(source, Rows) else (value for _, _, value in islice(parsed, SAMPLE_RECORDS))
    return [in_any_case(value) for value in map(as_object, values) if isinstance(value, dict)]


def _given(fields: Fields, name: str) -> Any:
    """Take a field, or None for the empty string that Doccano's rows have where a value is missing."""
    return None if (value := fields.get(name)) == "" else value


def in_any_case(value: dict[str, Any]) -> Fields:
    lowered = {name.strip().lower(): item for name, item in value.items()}
    return value if lowered.keys() == value.keys() else lowered | value


def is_tagged(fields: Fields) -> bool:
    """Whether `tag` wrote this record last, so that any other tool's fields are left from before."""
    match fields.get("spans"):
        case [] | [{"probability": _}, *_]:
            return list(fields)[-2:] in (["tokens", "spans"], ["spans", "alternatives"])
    return False


def holds_spans(value: object) -> bool:
    match value:
        case [[int(), int(), str()], *_] | [{"start": _, "label": _} | {"start_offset": _} | {"token_span": _}, *_]:
            return True
    return isinstance(value, dict) and any(map(holds_spans, value.values()))


def spell(tokens: Sequence[str], text: str) -> bool:
    return "".join("".join(tokens).split()) == "".join(text.split())


def list_in(fields: Fields, name: str) -> list[Any]:
    """Take a field that is a list, or null, or missing."""
    value = by_rows(fields.get(name))
    if value is not None and not isinstance(value, list):
        raise SegcrfError(f"{name!r} must be a list, and not {brief(value)}.")
    return value or []


def by_rows(value: Any) -> Any:
    """Turn `{"start": [0], "end": [4], "label": ["PER"]}`, as Hugging Face keeps a list of objects, into that list."""
    match value:
        case {"start": list()} | {"text": list()} if "label" in value or "type" in value:
            if all(isinstance(column, list) for column in value.values()) and len({*map(len, value.values())}) == 1:
                return [dict(zip(value, row, strict=True)) for row in zip(*value.values(), strict=True)]
    return value


def objects_in(fields: Fields, name: str) -> list[Fields]:
    items = list_in(fields, name)
    for item in items:
        if not isinstance(item, dict):
            raise SegcrfError(f"each of {name!r} must be an object, and not {brief(item)}.")
    return items


def whole_number(value: object, name: str, span: object) -> int:
    """Take 4, or the 4.0 or "4" that a spreadsheet makes of it."""
    if type(value) is int:
        return value
    if isinstance(value, float | str) and (match := re.fullmatch(r"\s*(\d{1,15})(\.0+)?\s*", str(value))):
        return int(match[1])
    raise SegcrfError(f"the span {brief(span)} needs a whole number as its {name!r}.")


def _with_edges(item: Fields, document: Document) -> Fields:
    pair = item["token_span"]
    if not isinstance(pair, list) or len(pair) != 2:
        raise SegcrfError(f"'token_span' must be [start, end], and not {brief(pair)}.")
    first, last = (whole_number(index, "token_span", item) for index in pair)
    if not 0 <= first < last <= len(document):
        raise SegcrfError(f"the token_span {pair} is empty, reversed or outside the {len(document)} tokens.")
    edges = {"start": document.offsets[2 * first], "end": document.offsets[2 * last - 1]}
    if any(whole_number(item.get(name, edge), name, item) != edge for name, edge in edges.items()):
        raise SegcrfError(
            f"the token_span {pair} covers characters {edges['start']}-{edges['end']}, but the span says "
            f"{item.get('start')}-{item.get('end')}. Correct or remove one of the two."
        )
    return {**item, **edges}


def _refuse_token_indices(annotations: list[Annotation], document: Document) -> None:
    """With no text to count in, `start` and `end` that cut a token and could count tokens most likely do."""
    if all(span.end <= len(document) and span.quote is None for span in annotations):
        edges = set(document.offsets)
        for start, end, label, _ in annotations:
            if 0 <= start < end and not edges.issuperset((start, end)):
                raise SegcrfError(
                    f"the span {(start, end, label)} counts characters, and covers {brief(document.text[start:end])}. "
                    f"If it counts tokens, write it as 'token_span': [{start}, {end}]. If not, add the record's 'text'."
                )
