"""Inline XML: texts in which an element marks each span, as `<PER>Mira</PER>` or `<ENAMEX TYPE="PER">Mira</ENAMEX>`.

No schema says which elements are texts and which are spans, so the sample shows it.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from unicodedata import east_asian_width
from xml.etree.ElementTree import Element, TreeBuilder

from segcrf.document import Document
from segcrf.document.offsets import check_size
from segcrf.errors import SegcrfError
from segcrf.formats import Annotation, Labels, Place, Reader, Record, Source
from segcrf.formats.paragraphs import labelled_if
from segcrf.formats.record import located
from segcrf.formats.report import Repair
from segcrf.formats.xml_events import LINE, PROLOG, CutShortError, Event, parse_events

OTHER_TEXT = Repair("other_text", "Pieces of XML text skipped because they are outside the elements that hold spans")

# Layout and style, in HTML and TEI. These are never spans, but their text is read. In capitals they may be labels.
_SENTENCES = frozenset({"p", "s", "sentence"})
BREAKS = _SENTENCES | {"br", "div", "lb", "li"}
_LAYOUT = BREAKS | {"a", "b", "bold", "em", "font", "hi", "i", "italic", "pc", "strong", "sub", "sup", "u", "w"}
LABEL_ATTRIBUTES = ("type", "label", "category", "class")
_OTHER_KINDS = {
    "html": "a web page in XML",
    "XMI": "UIMA's XML. Export it as WebAnno TSV v3",
    "GateDocument": "GATE's XML. Save it as inline XML",
}
_INDENT = re.compile(r"\n[ \t]+")
_SAMPLE_LINES_ON_A_PIPE = 200


@dataclass
class _Outline:
    """What the sample shows.

    Attributes:
        top: Holds the file's outermost elements.
        fault: Why it cannot be parsed to its end.
        texts: The outermost elements in which a span lies in running text.
    """

    prolog: str
    top: Element
    fault: SegcrfError | None = None
    texts: list[Element] = field(default_factory=list)

    @classmethod
    def of(cls, source: Source) -> "_Outline":
        sample = "\n".join(source.sample)
        builder, unclosed = TreeBuilder(), ["top"]
        outline = cls(match[0] if (match := PROLOG.match(sample)) else "", builder.start("top", {}))
        try:
            for event in parse_events([(1, sample)], source.name, outline.prolog):
                _build(builder, unclosed, event)
        except SegcrfError as error:
            outline.fault = None if isinstance(error, CutShortError) else error
        for name in reversed(unclosed):
            builder.end(name)
        outline.texts = list(_running_texts(outline.top))
        # usaddress and its kin, however they are indented.
        if not outline.texts and len(outline.top) == 1 and outline.top[0].tag.endswith("Collection"):
            entries = list(outline.top[0])
            outline.texts = entries if any(map(len, entries)) and _are_words(entries) else []
        return outline


class XmlReader(Reader):
    """Each element whose name is among the `holders` is a text. `is_all_marked` if all their words are in spans."""

    names = ("xml",)
    title = "inline XML"
    suffixes = (".xml",)

    def __init__(self, source: Source) -> None:
        super().__init__(source)
        source.sample_until(lambda lines: len(lines) > _SAMPLE_LINES_ON_A_PIPE or "</" in "".join(lines[:-1]))
        outline = _Outline.of(source)
        top, texts = outline.top, outline.texts
        if not self.options.format:
            _refuse_other_kinds(outline, source.name)
        if not texts:
            entries = top[0] if len(top) == 1 and len(top[0]) and not _own_text(top[0]).strip() else top
            texts = [top] if _own_text(top).strip() else list(entries)
        self._prolog, self._is_by_line = outline.prolog, top in texts
        self.holders = {LINE} if self._is_by_line else {text.tag for text in texts}
        self._has_spans = any(map(_has_span, texts))
        self.is_all_marked = not any(character.isalnum() for text in texts for character in _own_text(text))
        self._joins_words = self.is_all_marked and _are_words(texts) and not self.options.each_token
        holders = "line" if self._is_by_line else " and ".join(f"<{name}>" for name in sorted(self.holders)[:5])
        self.title = f"inline XML, with a text in each {holders or 'element'}"

    @classmethod
    def recognises(cls, source: Source) -> bool:
        """Text with markup stays text, unless it claims to be XML or is evidently a corpus."""
        start = next(filter(str.strip, source.sample), "").lstrip()
        if super().recognises(source) or start.startswith("<?xml "):
            return True
        options = source.options
        if options.columns or options.unit != "line" or source.suffix in (".htm", ".html", ".md"):
            return False
        if source.reading.is_corpus and any("<ENAMEX TYPE=" in line for line in source.sample[:100]):
            return not start.startswith(("{", "[", '"')) and source.suffix not in (".csv", ".tsv")
        if not start.startswith("<"):
            return False
        outline = _Outline.of(source)
        if not outline.texts or _own_text(outline.top).strip():
            return False
        is_page = any(element.tag.lower() in _LAYOUT - _SENTENCES | {"html", "span"} for element in outline.top.iter())
        return outline.top.find(".//ENAMEX") is not None or (
            len(outline.top) == 1 and outline.top[0] not in outline.texts and not is_page and not outline.fault
        )

    def read(self) -> Iterator[Record]:
        records = (self._record(place, element) for place, element in self._texts())
        return labelled_if(lambda: self._has_spans, filter(None, records), self.source)

    def _texts(self) -> Iterator[tuple[Place, Element]]:
        builder, unclosed, place, size = TreeBuilder(), list[str](), Place(self.source.name), 0
        for event in parse_events(self.source.blocks(), self.source.name, self._prolog, self._is_by_line):
            if not unclosed:
                place = Place(self.source.name, event.line)
                if event.kind != "start" or event.value not in self.holders:
                    self.report.note(OTHER_TEXT, place, event.kind == "text" and not event.value.isspace())
                    continue
                builder, size = TreeBuilder(), 0
            _build(builder, unclosed, event)
            with located(place):
                check_size(characters=(size := size + len(event.value)))
            if not unclosed:
                yield place, builder.close()

    def _record(self, place: Place, element: Element) -> Record | None:
        text = _Text(self.is_all_marked)
        text.add_content(element)
        whole = "".join(text.pieces).rstrip()
        spans = [span._replace(end=min(span.end, len(whole))) for span in text.spans]
        self._has_spans |= bool(spans)
        ids = [value for name, value in element.items() if name.lower() in ("id", "xml:id", "docno")]
        labels = Labels(_join_words(spans, whole) if self._joins_words else spans, counted_in=None)
        return Record(place, Document.from_text(whole), {"id": ids[0]} if ids else {}, labels) if whole else None


class _Text:
    """An element's text without the file's indentation, and the spans in it."""

    def __init__(self, is_all_marked: bool) -> None:
        self.pieces: list[str] = []
        self.spans: list[Annotation] = []
        self._length, self._is_all_marked = 0, is_all_marked

    def add_content(self, element: Element) -> None:
        self._add(element.text or "")
        for child in element:
            breaks = child.tag in BREAKS
            if breaks:
                self._part("\n")
            elif self._is_all_marked and not len(child) and east_asian_width((child.text or " ")[0]) != "W":
                self._part(" ")  # Some writers put nothing between two words.
            start, count = self._length, len(self.pieces)
            self.add_content(child)
            if (label := _label(child)) and "".join(self.pieces[count:]).strip():
                self.spans.append(Annotation(start, self._length, label))
            if breaks:
                self._part("\n")
            self._add(child.tail or "")

    def _part(self, space: str) -> None:
        if self.pieces and not self.pieces[-1][-1].isspace():
            self._add(space)

    def _add(self, piece: str) -> None:
        piece = " " if self._is_all_marked and piece.isspace() else _INDENT.sub("\n", piece)
        if piece := piece if self.pieces else piece.lstrip():
            self.pieces.append(piece)
            self._length += len(piece)


def _build(builder: TreeBuilder, unclosed: list[str], event: Event) -> None:
    if event.kind == "start":
        builder.start(event.value, event.attributes)
        unclosed.append(event.value)
    elif event.kind == "end":
        builder.end(unclosed.pop())
    else:
        builder.data(event.value)


def _label(element: Element) -> str:
    """Give the label of the span that an element marks, if it does."""
    if element.tag in _LAYOUT:
        return ""
    attributes = {name.lower(): value.strip() for name, value in element.items()}
    # In TEI's `<placeName type="river">` the name is the label, and the type only refines it.
    types = () if element.tag.endswith("Name") else filter(None, map(attributes.get, LABEL_ATTRIBUTES))
    return next(iter(types), element.tag)


def _own_text(element: Element) -> str:
    return "".join([element.text or "", *(child.tail or "" for child in element)])


def _is_span(element: Element) -> bool:
    return bool(_label(element)) and any(map(str.strip, element.itertext()))


def _has_span(element: Element) -> bool:
    return any(_is_span(inner) for child in element for inner in child.iter())


def _running_texts(element: Element) -> Iterator[Element]:
    """Find the outermost elements whose spans lie in words, or side by side on a line, and not as a table's fields."""
    is_row = all(_is_span(child) and not len(child) for child in element) and any(
        child.tail == " " for child in element[:-1]
    )
    if not (is_row or _own_text(element).strip() or element.tag in _SENTENCES):
        for child in element:
            yield from _running_texts(child)
    elif _has_span(element):
        yield element


def _are_words(texts: list[Element]) -> bool:
    """Whether nearly every element marks one word."""
    marks = [child for text in texts for child in text]
    return sum(len((mark.text or "").split()) == 1 and not len(mark) for mark in marks) >= 0.9 * len(marks)


def _join_words(spans: list[Annotation], text: str) -> list[Annotation]:
    """Where each word has its own element, a run of one label is one span."""
    joined: list[Annotation] = []
    for span in spans:
        if joined and joined[-1].label == span.label and not text[joined[-1].end : span.start].strip():
            joined[-1] = joined[-1]._replace(start=min(joined[-1].start, span.start), end=span.end)
        else:
            joined.append(span)
    return joined


def _refuse_other_kinds(outline: _Outline, name: str) -> None:
    root = outline.top[0].tag if len(outline.top) else ""
    as_text = "pass --format text to take it as plain text with no labels."
    if root in _OTHER_KINDS:
        kind, _, remedy = _OTHER_KINDS[root].partition(". ")
        raise SegcrfError(f"{name}: this is {kind}. {remedy or 'Write its spans as JSON Lines'}, or {as_text}")
    if outline.fault and not outline.texts:
        raise outline.fault
    if not outline.texts and (root or _own_text(outline.top).strip()):
        kind = "BioC XML, whose spans are" if outline.top.find("collection/document/passage") is not None else ""
        raise SegcrfError(
            f"{name}: this is {kind or f'XML (<{root[:100]}>) whose spans, if it has any, are'} not marked in running "
            "text, as in <s>We met <PER>Mira</PER></s>. Write its texts and spans as JSON Lines. Or pass --format xml "
            f"if each element under the root is a text, or {as_text}"
        )
