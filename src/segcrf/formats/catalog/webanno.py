"""WebAnno TSV 3, as INCEpTION exports it: a header of layers, and then each sentence's text above its tokens."""

import re
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import pairwise
from typing import NamedTuple

from segcrf.document import Document
from segcrf.document.offsets import MAX_CHARACTERS, check_size
from segcrf.errors import SegcrfError, brief
from segcrf.formats import Annotation, Labels, Place, Reader, Record, Source
from segcrf.formats.cells import Row, are_all_tags, split_cells
from segcrf.formats.offsets import Counting, to_code_points
from segcrf.formats.options import split_names
from segcrf.formats.paragraphs import LineError, Lines, paragraphs, parse_record
from segcrf.formats.report import UNANNOTATED, Repair
from segcrf.formats.sentences import fields_of, labels_in_sentences

_FORMAT, TEXT = "#FORMAT=WebAnno TSV", "#Text="
_LAYER = re.compile(r"#T_(?P<kind>SP|CH|RL)=(?P<name>[^|\s]+)\|?(?P<features>.*)")
_POSITION = re.compile(r" *\d+-\d+(?P<part>\.\d+)? *\t *(?P<start>\d{1,15})-(?P<end>\d{1,15}) *\t")
_VALUE = re.compile(r"(?P<label>(?:\\.|[^\\|[])*+)(?:\[(?P<id>\d+)\])?(?:\||$)")
_ESCAPE = re.compile(r"\\(u[\dA-Fa-f]{4}|.)")
_CONTROLS = {"t": "\t", "n": "\n", "r": "\r", "f": "\f", "b": "\b"}
_BUILT_IN = re.compile(r"(de\.tudarmstadt\.ukp|org)\.dkpro\.")
_LABEL_FEATURES = ("value", "label", "type", "category", "class", "tag")


class _Layer(NamedTuple):
    """A layer of spans, with the index of its first column and of each feature that could be a label."""

    name: str
    is_built_in: bool
    column: int
    features: dict[str, int]


class Unit(NamedTuple):
    """A token, or a part of one, with the number of that token and its range in the text."""

    line: int
    cells: Row
    token: int
    start: int
    end: int


class WebAnnoReader(Reader):
    """A file is one document. `--columns` names the layers or features to read."""

    names = ("webanno",)
    title = "WebAnno TSV"
    flags = ("columns",)

    @classmethod
    def recognises(cls, source: Source) -> bool:
        """A file with a tag such as `B-PER` or `O` on every row is a column file."""
        is_declared = any(line.lstrip('" ').startswith(_FORMAT) for line in source.sample[:10])
        if not is_declared or "token" in split_names(source.options.columns):
            return False
        rows = (line.split("\t")[3:] for line in source.sample if _POSITION.match(line))
        return not any("O" in column and are_all_tags(column) for column in zip(*rows, strict=False))

    def read(self) -> Iterator[Record]:
        """Files that were joined are a document each."""
        lines: Lines = []
        size = 0
        for paragraph in paragraphs(self.source):
            for number, line in paragraph:
                if line.startswith(_FORMAT) and lines:
                    yield parse_record(self.source, lines, partial(self._record, lines))
                    lines, size = [], 0
                lines.append((number, line))
                if (size := size + len(line)) > 4 * MAX_CHARACTERS:
                    raise SegcrfError(f"{self.source.name}: the document is too long to hold. Split it into parts.")
        if lines:
            yield parse_record(self.source, lines, partial(self._record, lines))

    def _record(self, lines: Lines, place: Place) -> Record:
        if not lines[0][1].startswith(f"{_FORMAT} 3"):
            raise SegcrfError(
                f"{brief(lines[0][1])} is not the line '{_FORMAT} 3.3', with which such a file starts. "
                "Export it as WebAnno TSV v3."
            )
        text = Text.of(lines)
        document = Document.from_text("".join(text.pieces), tokens=text.tokens, sentence_starts=text.starts)
        fields = fields_of(document, None)
        if self.source.reading.names_files:
            fields["file"] = self.source.name
        return Record(place, document, fields, partial(self._labels, *_header(lines), text.units))

    def _labels(self, layers: list[_Layer], width: int, units: list[Unit], record: Record) -> Labels | None:
        for unit in units:
            if len(unit.cells) != width:
                raise SegcrfError(
                    f"line {unit.line} has {len(unit.cells)} columns, and the header declares {width}. "
                    "Write _ for an empty one, or remove what was added."
                )
        chosen = self._choose(layers)
        if not chosen:
            self.report.note(UNANNOTATED, record.place)
            if layers:
                hint = f"Files whose layers are read only if --columns names one of {_list(layers)}"
                self.report.note(Repair("", hint), record.place)
            return None
        spans = [span for column, label in chosen for span in _spans(units, column, label)]
        return labels_in_sentences(record, spans, self.report)

    def label_columns(self, lines: Lines) -> set[int]:
        """Those of a document that are known to hold labels."""
        try:
            return {column for column, layer_name in self._choose(_header(lines)[0]) if not layer_name}
        except SegcrfError:
            return set()

    def _choose(self, layers: list[_Layer]) -> list[tuple[int, str]]:
        """Give the columns to read, each with a label if that is its layer's name and not its values."""
        choices = _choices(layers)
        if wanted := split_names(self.options.columns):
            return [choices[name] for name in wanted if name in choices]
        if remembered := [name for name in split_names(self.source.reading.model_columns) if name in choices]:
            return [choices[name] for name in remembered]
        if self.options.each_token and "POS.PosValue" in choices:
            return [choices["POS.PosValue"]]
        return [_label_of(layer) for layer in layers if layer.name == "NamedEntity" or not layer.is_built_in]


class Text:
    """A document as it is put together from its sentences."""

    def __init__(self) -> None:
        self.pieces: list[str] = []
        self.tokens: list[str] = []
        self.starts: list[int] = []
        self.units: list[Unit] = []
        self._length = self._counted = self._count = 0

    @classmethod
    def of(cls, lines: Lines) -> "Text":
        text = cls()
        for sentence, rows in _sentences(lines):
            text._add(sentence, rows)
        return text

    def _add(self, sentence: str, rows: Lines) -> None:
        positions = [_position(number, line) for number, line in rows]
        cells = [split_cells(line.rstrip("\t "), "\t", quoted=False) for _, line in rows]
        offsets = [int(position[edge]) for position in positions for edge in ("start", "end")]
        ranges, counted = _locate(sentence, offsets, cells, rows)
        # What lay between two sentences is not saved, but its length is, and spaces keep the offsets of the original.
        gap = offsets[0] - self._counted if offsets[0] >= self._counted else 1
        check_size(characters=self._length + gap + len(sentence))
        shift, done = self._length + gap, 0
        self.pieces += " " * gap, sentence
        self.starts.append(len(self.tokens))
        for (number, _), position, row, (start, end) in zip(rows, positions, cells, ranges, strict=True):
            if not position["part"]:
                if not done <= start < end:
                    raise LineError(number, "the token is empty, or overlaps the one before. Correct its offsets.")
                self.tokens += *_unlisted(sentence[done:start], number), sentence[start:end]
                self._count, done = self._count + 1, end
            self.units.append(Unit(number, row, self._count, shift + start, shift + end))
        self.tokens += _unlisted(sentence[done:], rows[-1][0])
        self._length, self._counted = shift + len(sentence), offsets[0] + counted


def _unlisted(between: str, line: int) -> list[str]:
    """The tool leaves invisible characters out of its tokens. A word that is left out shows a lost row."""
    if any(map(str.isalnum, between)):
        raise LineError(line, f"no row has the token {brief(between.strip())}. Export the file again.")
    return between.split()


def _sentences(lines: Lines) -> Iterator[tuple[str, Lines]]:
    """Yield each sentence's text and rows."""
    texts = [at for at, (_, line) in enumerate(lines) if line.startswith(TEXT)]
    firsts = [at for at in texts if not lines[at - 1][1].startswith(TEXT)]
    for start, end in pairwise([0, *firsts, len(lines)]):
        text = "\n".join(line.removeprefix(TEXT) for _, line in lines[start:end] if line.startswith(TEXT))
        rows = [(number, line) for number, line in lines[start:end] if not line.startswith("#")]
        if rows and not start:
            raise LineError(rows[0][0], f"{brief(rows[0][1])} comes before any {TEXT} line. Export the file again.")
        if rows:
            yield unescape(text), rows
        elif text.strip():
            raise LineError(lines[start][0], "the sentence has no tokens. Export the file again.")


def _position(number: int, line: str) -> re.Match[str]:
    if not (match := _POSITION.match(line)):
        raise LineError(
            number,
            f"{brief(line)} is not a row such as '1-1<tab>0-4<tab>Mira'. "
            "Export the file again, and do not save it from a spreadsheet.",
        )
    return match


def _locate(sentence: str, offsets: list[int], cells: list[Row], rows: Lines) -> tuple[list[tuple[int, int]], int]:
    """Give each row's range in the sentence, and the sentence's length as the file counts.

    The format counts UTF-16 units, but other programs that write it count code points. The tokens show which.
    """
    faults = []
    for unit, length in (
        ("utf16", len(sentence.encode("utf-16-le", "surrogatepass")) // 2),
        ("codepoints", len(sentence)),
    ):
        edges = to_code_points(sentence, (offset - offsets[0] for offset in offsets), Counting(unit))
        ranges = []
        for start, end, row, (number, _) in zip(edges[::2], edges[1::2], cells, rows, strict=True):
            token = "".join(row[2:3])
            if start is None or end is None or start < 0 or sentence[start:end] not in (token, unescape(token)):
                cause = f"the token {brief(token)} is not at {row[1]} in the {TEXT} above. Export the file again."
                faults.append(LineError(number, cause))
                break
            ranges.append((start, min(end, len(sentence))))
        else:
            return ranges, length
    raise faults[0]


def _header(lines: Lines) -> tuple[list[_Layer], int]:
    """Give the layers of spans, and the number of columns."""
    layers, width = [], 3
    for match in filter(None, (_LAYER.fullmatch(line.rstrip()) for _, line in lines)):
        names = match["features"].split("|")
        if match["kind"] == "SP":
            # A slot takes two columns: its role and its target.
            plain = {
                name: width + at
                for at, (before, name) in enumerate(pairwise(["", *names]))
                if name and not name.startswith("ROLE_") and not before.startswith("ROLE_")
            }
            layers.append(_Layer(match["name"].rpartition(".")[2], bool(_BUILT_IN.match(match["name"])), width, plain))
        width += len(names)
    return layers, width


def _choices(layers: Sequence[_Layer]) -> dict[str, tuple[int, str]]:
    named = {layer.name: (layer.column, layer.name) for layer in layers}
    return {f"{layer.name}.{name}": (at, "") for layer in layers for name, at in layer.features.items()} | named


def _list(layers: Sequence[_Layer]) -> str:
    return ", ".join(_choices(layers))[:1000]


def _label_of(layer: _Layer) -> tuple[int, str]:
    features = {name: at for name, at in layer.features.items() if name != "identifier"}  # A link to a knowledge base.
    likely = [at for name, at in features.items() if name.lower() in _LABEL_FEATURES] or list(features.values())
    if len(likely) > 1:
        raise SegcrfError(
            f"several features of the layer {layer.name} could be its label. Name one with --columns: {_list([layer])}."
        )
    return (likely[0], "") if likely else (layer.column, layer.name)


def _spans(units: list[Unit], column: int, layer_name: str) -> list[Annotation]:
    """Read a column. `|` parts the spans that are stacked on a row, and `[7]` joins the rows of one."""
    spans: list[Annotation] = []
    latest: dict[tuple[str, str], tuple[int, int]] = {}  # For each id, its span's index and last token.
    for unit in units:
        cell, position = unit.cells[column], 0
        while cell != "_" and position < len(cell):
            if not (value := _VALUE.match(cell, position)):
                raise SegcrfError(f"{brief(cell)} on line {unit.line} is not a value such as PER[1]|LOC. Correct it.")
            position, key = value.end(), (value["id"], value["label"])
            index, token = latest.get(key, (0, -1))
            if value["id"] and unit.token - token <= 1:
                spans[index] = spans[index]._replace(end=max(spans[index].end, unit.end))
            else:
                label = "" if value["label"] in ("*", "_") else unescape(value["label"]).strip()
                index = len(spans)
                spans.append(Annotation(unit.start, unit.end, layer_name or label))
            latest[key] = index, unit.token
    return spans


def unescape(text: str) -> str:
    if "\\" not in text:
        return text
    plain = _ESCAPE.sub(_character, text)
    return plain.encode("utf-16-le", "surrogatepass").decode("utf-16-le", "surrogatepass")


def _character(escape: re.Match[str]) -> str:
    # Before version 3.2, a character beyond ASCII was written as its UTF-16 units.
    return chr(int(escape[1][1:], 16)) if escape[1][1:] else _CONTROLS.get(escape[1], escape[1])
