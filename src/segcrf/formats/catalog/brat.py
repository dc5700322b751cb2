"""brat's standoff format: a `.txt` file, and an `.ann` file of spans beside it."""

import codecs
import re
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path

from segcrf.document import Document
from segcrf.errors import SegcrfError, brief
from segcrf.formats import Annotation, Labels, Place, Reader, Reading, Record, Source
from segcrf.formats.labelling import is_quoted
from segcrf.formats.record import located
from segcrf.formats.report import UNANNOTATED, Repair

DISCONTINUOUS = Repair("discontinuous_spans", "Spans left out because they are discontinuous")

SPAN = re.compile(r"T\S*\s+(?P<label>\S+) +(?P<pieces>\d{1,15} +\d{1,15}(;\d{1,15} +\d{1,15})*)(\s(?P<quote>.*))?")
_OTHER = re.compile(r"([RENAM#]\S*|\*)\s|#|\s*$")  # Relations, events, links, attributes and notes.


class BratReader(Reader):
    """Once the pair is read, `shift` is how far its offsets run ahead of its text."""

    names = ("brat",)
    title = "brat"
    suffixes = (".ann",)

    @classmethod
    def choose_files(cls, files: list[Path], reading: Reading) -> list[Path]:
        """List each pair by its `.ann` file. A corpus leaves out the texts beside them that nobody has annotated."""
        listed, chosen = set(files), []
        folders = {path.parent for path in files if path.suffix == ".ann"}
        for path in files:
            spans = path.with_suffix(".ann") if path.suffix == ".txt" else None
            if spans and (spans in listed or ((reading.is_corpus or reading.options.format) and spans.is_file())):
                chosen.append(spans)
            elif spans and reading.is_corpus and path.parent in folders:
                reading.report.note(UNANNOTATED, Place(str(path)))
            else:
                chosen.append(path)
        return list(dict.fromkeys(chosen))

    @classmethod
    def companions(cls, path: Path) -> list[Path]:
        return [path.with_suffix(".txt"), path.with_suffix(".ann")] if path.suffix in (".txt", ".ann") else []

    def read(self) -> Iterator[Record]:
        yield self.record_of(self.text_source())

    def text_source(self) -> Source:
        path = self.source.path
        if path.suffix != ".ann" or not path.with_suffix(".txt").is_file():
            raise SegcrfError(f"{self.source.name}: brat needs a .txt and an .ann file of the same name, side by side.")
        return Source(path.with_suffix(".txt"), self.source.reading)

    def record_of(self, source: Source) -> Record:
        text = source.text()
        self.source.is_damaged = source.is_damaged
        with located(source.name):
            document = Document.from_text(text)
        labels = self._labels(text, has_mark=source.start.startswith(codecs.BOM_UTF8))
        return Record(Place(self.source.name), document, {"id": source.path.stem, "file": source.name}, labels)

    def _labels(self, text: str, has_mark: bool) -> Labels:
        spans = [(number, _parse(line, Place(self.source.name, number))) for number, line in self._span_lines()]
        # brat counts a byte-order mark as a character, unless the quotes show that it was added afterwards.
        fit = (is_quoted(text[pieces[0][0] : pieces[-1][1]], quote) for _, (pieces, _, quote) in spans if quote)
        self.shift = int(has_mark and not any(fit))
        labels = Labels()
        for number, (pieces, label, quote) in spans:
            pieces = [[max(edge - self.shift, 0) for edge in piece] for piece in pieces]
            # brat also writes a span in pieces where it merely runs over a line break.
            if any(before[1] > after[0] or text[before[1] : after[0]].strip() for before, after in pairwise(pieces)):
                self.report.note(DISCONTINUOUS, Place(self.source.name, number))
            else:
                labels.annotations.append(Annotation(pieces[0][0], pieces[-1][1], label, quote))
        return labels

    def _span_lines(self) -> Iterator[tuple[int, str]]:
        return ((number, line.strip()) for number, line in self.source.lines() if not _OTHER.match(line))


def _parse(line: str, place: Place) -> tuple[list[list[int]], str, str | None]:
    if not (match := SPAN.fullmatch(line)):
        raise SegcrfError(f"{place}: {brief(line)} is not a span such as 'T1<tab>PER 0 4<tab>Mira'. Correct it.")
    pieces = [[int(edge) for edge in piece.split()] for piece in match["pieces"].split(";")]
    return pieces, match["label"], match["quote"] and match["quote"].removeprefix("\ufeff")
