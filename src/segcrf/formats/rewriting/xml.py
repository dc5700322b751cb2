"""Inline XML. A file is one document, made of all its text, in the reader's elements or not."""

import re
from collections.abc import Iterator
from functools import partial
from html import escape, unescape
from typing import NamedTuple

from segcrf.document import Document
from segcrf.formats.catalog.xml import BREAKS, LABEL_ATTRIBUTES, XmlReader
from segcrf.formats.detection import sound_records
from segcrf.formats.record import Place, Record, located
from segcrf.formats.rewriting.pages import Censor, Page
from segcrf.formats.rewriting.transcript import Transcript
from segcrf.formats.xml_events import LINE

_PIECE = re.compile(
    r"<!--(?P<remark>.*?)-->|<!\[CDATA\[(?P<literal>.*?)\]\]>|<\?(?:xml\s.*?|\S++(?P<instruction>.*?))\?>"
    r"|<!DOCTYPE[^[>]*+(?:\[(?P<declarations>.*?)\]\s*+)?>"
    r"""|</?(?:[^\s/>:]++:)?(?P<element>[^\s/>]++)(?P<attributes>(?:[^>"']++|"[^"]*+"|'[^']*+')*+)>|(?P<text>[^<]++)""",
    re.DOTALL,
)
_QUOTED = re.compile(
    r"""(?:(?<![^\s])(?P<name>[^\s="']++)\s*+=\s*+)?(?P<mark>["'])(?P<value>.*?)(?P=mark)""", re.DOTALL
)


class _Piece(NamedTuple):
    """Markup or text, and the range of the document that it holds."""

    match: re.Match[str]
    start: int
    end: int


def rewrite_xml(reader: XmlReader, censor: Censor) -> Iterator[bytes]:
    transcript, place = Transcript(reader.source, censor), Place(reader.source.name)
    for _ in sound_records(reader):  # What is not well formed is refused.
        pass
    written = transcript.rest()
    text, pieces = _take_apart(written, reader)
    with located(place):
        record = Record(place, Document.from_text(text))
    yield transcript.replace_next(written, censor.redact([record], partial(_join, text, pieces)))


def _take_apart(written: str, reader: XmlReader) -> tuple[str, list[_Piece]]:
    parts, pieces, length, depth = list[str](), list[_Piece](), 0, int(LINE in reader.holders)
    for match in _PIECE.finditer(written):
        part = unescape(match["text"]) if match["text"] else match["literal"] or ""
        pieces.append(_Piece(match, length, length + len(part)))
        if name := match["element"]:
            if name in reader.holders and not match[0].endswith("/>"):
                depth += -1 if match[0].startswith("</") else 1
            is_apart = depth == 0 or name in reader.holders or name in BREAKS
            ends_word = reader.is_all_marked and bool(parts) and not parts[-1][-1].isspace()
            part = "\n\n" if is_apart else " " * ends_word
        if part:
            parts.append(part)
            length += len(part)
    return "".join(parts), pieces


def _join(text: str, pieces: list[_Piece], page: Page) -> str:
    return "".join(_rewritten(piece, text, page) for piece in pieces)


def _rewritten(piece: _Piece, text: str, page: Page) -> str:
    match, start, end = piece
    if not (kind := match.lastgroup):
        return match[0]
    if kind in ("text", "literal"):
        if (new := page.part(text, start, end)) == text[start:end]:
            return match[0]
        # After a stand-in, `]>` would end the section.
        new = escape(new, quote=False) if kind == "text" else new.replace("]]>", "]]]]><![CDATA[>")
    elif kind in ("attributes", "declarations"):
        new = _QUOTED.sub(partial(_attribute, page), match[kind])
    else:
        new = page.read(match[kind])
    return match.string[match.start() : match.start(kind)] + new + match.string[match.end(kind) : match.end()]


def _attribute(page: Page, match: re.Match[str]) -> str:
    name, old = match["name"] or "", unescape(match["value"])
    if name.startswith(("xmlns", "xsi:")) or name in ("xml:lang", "xml:space"):
        return match[0]
    new = page.label(old) if name.lower() in LABEL_ATTRIBUTES else page.field(name or "DOCTYPE", old)
    return (
        match[0] if new == old else f"{match.string[match.start() : match.start('value')]}{escape(new)}{match['mark']}"
    )
