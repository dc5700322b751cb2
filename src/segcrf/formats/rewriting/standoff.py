"""brat and PubTator, whose spans stand apart from their text."""

import re
from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path

from segcrf.formats.catalog.brat import SPAN, BratReader
from segcrf.formats.catalog.pubtator import MENTION, PASSAGE, PubTatorReader
from segcrf.formats.detection import read_records
from segcrf.formats.labelling import is_quoted
from segcrf.formats.paragraphs import Lines
from segcrf.formats.record import Record
from segcrf.formats.rewriting.pages import Censor, Page
from segcrf.formats.rewriting.transcript import Transcript

_NO_ID = "-"
_LINK = re.compile(r"(?P<head>N\S*\s+\S+ (?P<span>\S+) [^\s:]+:)\S+(?P<name>.*)")
_WITH_PROSE = re.compile(r"(?P<head>#\S*\s+\S+ [A-Z]\d+\s|#)(?P<prose>.*)")


def rewrite_brat(reader: BratReader, censor: Censor) -> dict[Path, Iterable[bytes]]:
    source, text_source = reader.source, reader.text_source()
    spans, text = Transcript(source, censor), Transcript(text_source, censor)
    record = reader.record_of(text_source)
    lines = list(enumerate(spans.rest().removesuffix("\n").split("\n"), 1))
    new, changes = censor.redact([record], partial(_brat, record, lines, reader.shift))
    whole = text.rest()
    return {
        text_source.path: [text.replace_next(whole, re.sub(r"\r\n?", "\n", new))],
        source.path: [spans.replace_lines(changes)],
    }


def _brat(record: Record, lines: Lines, shift: int, page: Page) -> tuple[str, list[tuple[int, str, str]]]:
    text, changed, hidden = record.text, dict[int, str](), set[str]()
    for number, line in lines:
        if span := SPAN.fullmatch(line := line.strip()):
            edges = [min(max(int(edge) - shift, 0), len(text)) for edge in re.findall(r"\d+", span["pieces"])]
            ranges = list(zip(edges[::2], edges[1::2], strict=True))
            old = " ".join(text[start:end] for start, end in ranges)
            new = " ".join(page.part(text, start, end) for start, end in ranges)
            pieces = ";".join(" ".join(str(page.move(text, edge) + shift) for edge in each) for each in ranges)
            quote = "" if span["quote"] is None else f"\t{_quote(span['quote'], old, new, page)}"
            changed[number] = line[: span.start("pieces")] + pieces + quote
            hidden.update(line.split()[:1] if old != new else ())
    for number, line in lines:
        if (link := _LINK.match(line)) and link["span"] in hidden:
            changed[number] = f"{link['head']}{_NO_ID}\t{_NO_ID}"
        elif link:
            changed[number] = line[: link.start("name")] + page.read(link["name"])
        elif note := _WITH_PROSE.match(line):
            changed[number] = note["head"] + page.read(note["prose"])
    return page.read(text), [(number, line, changed.get(number) or page.id(line)) for number, line in lines]


def rewrite_pubtator(reader: PubTatorReader, censor: Censor) -> Iterator[bytes]:
    transcript = Transcript(reader.source, censor)
    for record in read_records(reader):
        yield transcript.replace_lines(censor.redact([record], partial(_pubtator, record)))
    yield transcript.finish()


def _pubtator(record: Record, page: Page) -> list[tuple[int, str, str]]:
    """A hidden mention's identifier would give it away, there and in any relation."""
    text, start, changed, secret = record.text, 0, dict[int, str](), set[str]()
    for number, line in record.written:
        if passage := PASSAGE.fullmatch(line):
            end = start + len(passage["text"])
            new = (
                page.part(text, min(start, len(text)), min(end, len(text)))
                + passage["text"][max(len(text) - start, 0) :]
            )
            changed[number], start = line[: passage.start("text")] + new, end + 1
        elif mention := MENTION.fullmatch(line):
            id, _, _, quote, label, *rest = line.split("\t")
            edges = [min(int(mention[name]), len(text)) for name in ("start", "end")]
            old, new = text[slice(*edges)], page.part(text, *edges)
            if old != new:
                secret.update(re.split(r"[\t|;,+]", "\t".join(rest)))
            rest = [page.id(cell) if old == new else _NO_ID for cell in rest]
            moved = (str(page.move(text, edge)) for edge in edges)
            changed[number] = "\t".join([id, *moved, _quote(quote, old, new, page), label, *rest])
    for number, line in record.written:
        if number not in changed:
            id, *cells = line.split("\t")
            rest = [_NO_ID if cell in secret else page.beside("relation", cell, "", "") for cell in cells]
            changed[number] = "\t".join([id if cells else page.read(id), *rest])
    return [(number, line, changed[number]) for number, line in record.written]


def _quote(quote: str, old: str, new: str, page: Page) -> str:
    """One that is not at its offsets is text of its own."""
    if not (is_quoted(old, quote) or is_quoted(old.replace('"', " "), quote)):
        return page.read(quote)
    return quote if old == new else re.sub(r"\s", " ", new)
