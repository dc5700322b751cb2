"""Column files, and CSV like them: one token a row."""

import json
import logging
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain, pairwise
from operator import attrgetter

from segcrf.document import MAX_TOKENS, Document
from segcrf.document.nesting import layers, outermost
from segcrf.document.offsets import split_at
from segcrf.document.schemes import OUTSIDE, tags_from_spans
from segcrf.errors import SegcrfError
from segcrf.formats import Labels, Place, Reader, Reading, Record, Source, WriteOptions, Writer
from segcrf.formats.catalog.conllu import treebank_rows
from segcrf.formats.cells import DOCUMENT_START, LABEL_STUDIO_CELLS, Row, is_blank, split_cells, starts_document
from segcrf.formats.columns import NEW_DOCUMENT, Columns, Mark
from segcrf.formats.labelling import Labeller
from segcrf.formats.layers import NO_TAG, declaration, declared_names
from segcrf.formats.record import NO_TEXT, located
from segcrf.formats.report import Repair
from segcrf.formats.roles import holds_tokens
from segcrf.formats.table import Table, glance

logger = logging.getLogger(__name__)

EMPTY_TOKENS = Repair("empty_tokens", "Rows dropped because they have no token")

_BREAKS_A_ROW = re.compile("[\t\r\n]")
_SURROGATE = re.compile("[\ud800-\udfff]")


@dataclass
class Block:
    """The lines of one record, which begin with the blank lines and comments after the record before.

    Attributes:
        first: The number of the first line.
        rows: The cells of the lines that are rows, by the number of their line.
        starts: The numbers of the lines that open a sentence.
    """

    columns: Columns
    first: int
    lines: list[str] = field(default_factory=list)
    rows: dict[int, Row] = field(default_factory=dict)
    starts: set[int] = field(default_factory=set)
    error: tuple[int, SegcrfError] | None = None


class ColumnReader(Reader):
    """Makes a record of each document, or of each sentence until a document is marked."""

    names = ("conll", "csv")
    title = "columns"
    suffixes = (".conll", ".iob", ".iob2", ".bio", ".bmes")
    priority = 20
    flags = ("columns",)
    holds_features = True

    def __init__(self, source: Source) -> None:
        super().__init__(source)
        sample = source.sample_until(_has_a_sentence)
        table = Table(source)
        with located(source.name):
            self._columns = Columns.of(table, source.reading)
        self.title = str(self._columns)
        marks = (line for line in sample if DOCUMENT_START in line or NEW_DOCUMENT.match(line.lstrip('"\ufeff')))
        self._has_documents = self._columns.document is not None or Mark.DOCUMENT in map(self._kind_of, marks)
        if table.doubt:
            logger.warning("%s: %s", source.name, table.doubt)

    @classmethod
    def recognises(cls, source: Source) -> bool:
        options = source.options
        if super().recognises(source) or options.columns or options.each_token:
            return True
        if declared_names(source.sample) or any(line.startswith(DOCUMENT_START) for line in source.sample[:20]):
            return True
        if source.reading.model_columns and source.sniffed(treebank_rows):
            return True
        is_asked_for_text = options.text_field != "text" or options.unit != "line"
        return not is_asked_for_text and holds_tokens(source.sniffed(glance), is_corpus=source.reading.is_corpus)

    def read(self) -> Iterator[Record]:
        columns, parse = self._columns, self._columns.parse
        ids = {column: "" for column in (columns.sentence, columns.document) if column is not None}
        block, is_open = Block(columns, 1), False
        for number, line in self.source.lines():
            try:
                row = parse(line)
            except SegcrfError as error:
                # The id of an unreadable row is unknown, so it stays in the present block.
                row, block.error = [""] * len(columns.names), block.error or (number, error)
            boundary = (self._follow(row, ids) if ids else None) if isinstance(row, list) else row
            # Where ids mark the sentences, an empty row means nothing.
            if boundary and row is not Mark.COMMENT and (row is not Mark.BLANK or columns.sentence is None):
                self._has_documents |= boundary is Mark.DOCUMENT
                if block.rows and (boundary is Mark.DOCUMENT or not self._has_documents):
                    yield self._record(block)
                    block = Block(columns, number)
                is_open = False
            block.lines.append(line)
            if isinstance(row, list):
                block.rows[number] = row
                if not is_open:
                    block.starts.add(number)
                    is_open = True
            if number - block.first > 2 * MAX_TOKENS:
                place = Place(self.source.name, block.first)
                raise SegcrfError(
                    f"{place}: a document may have {MAX_TOKENS:,} tokens. Split it with {DOCUMENT_START} lines."
                )
        if block.lines:
            yield self._record(block)

    def _kind_of(self, line: str) -> Row | Mark | None:
        try:
            return self._columns.parse(line)
        except SegcrfError:
            return None

    def _follow(self, row: Row, ids: dict[int, str]) -> Mark | None:
        """Bring the present sentence's and document's `ids` up to date, and give the boundary before this row."""
        boundary = None
        for column in ids:
            if row[column].strip() not in ("", ids[column]):
                ids[column] = row[column].strip()
                boundary = Mark.DOCUMENT if column == self._columns.document else Mark.BLANK
        return boundary

    def _record(self, block: Block) -> Record:
        columns, name = self._columns, self.source.name
        rows = {number: row for number, row in block.rows.items() if row[columns.token]}
        record = Record(Place(name, next(iter(rows), block.first)), NO_TEXT, lines=list(rows))
        try:
            if block.error:
                record.place = Place(name, block.error[0])
                raise block.error[1]
            columns.check_ignored(rows)
            for number in sorted(block.rows.keys() - rows.keys()):
                self.report.note(EMPTY_TOKENS, Place(name, number))
            if rows:
                self._fill_in(record, block, list(rows.values()))
        except SegcrfError as error:
            record = Record.bad(record.place, "\n".join(block.lines).strip("\n"), error)
        record.original = None if self.source.reading.is_corpus else block
        return record

    def _fill_in(self, record: Record, block: Block, rows: list[Row]) -> None:
        columns = self._columns
        tags, positions, starts = [], [0], set()
        for number, row in block.rows.items():
            if number in block.starts:
                tags.append("")
                starts.add(positions[-1])
                positions.append(positions[-1])
            tags.append("" if columns.tag is None else row[columns.tag])
            positions.append(positions[-1] + (row[columns.token] != ""))
        features = [{name: row[at] for name, at in columns.features} for row in rows] if columns.features else None
        document = record.document = Document([row[columns.token] for row in rows], (), starts - {len(rows)}, features)
        inner = [list(_inner_tags(block, at)) for at in columns.layers[1:]]
        record.labels = None if columns.tag is None else Labels(tags=tags, positions=positions, inner_tags=inner)
        if not self.source.reading.is_corpus:
            ids = (rows[0][at] for at in (columns.document, columns.sentence) if at is not None)
            fields = {
                "id": next(filter(None, ids), None),
                "sentence_starts": document.sentence_starts if len(starts) > 1 else None,
                "features": document.features,
                "input_tags": None if columns.tag is None else [row[columns.tag] for row in rows],
                "input_inner_tags": [[row[at] for row in rows] for at in columns.layers[1:]] or None,
            }
            record.fields = {name: value for name, value in fields.items() if value is not None}


def _inner_tags(block: Block, column: int) -> Iterator[str]:
    for number, row in block.rows.items():
        if number in block.starts:
            yield ""
        yield "" if row[column] in NO_TAG else row[column]


def _has_a_sentence(lines: list[str]) -> bool:
    """Columns cannot be told from less."""
    rows = [at for at, line in enumerate(lines) if line.strip() and not line.startswith(("#", DOCUMENT_START))]
    return len(rows) > 1000 or (bool(rows) and not all(map(str.strip, lines[rows[0] : -1])))


class ColumnWriter(Writer):
    """Adds predictions to a column file's own lines. Other records get new ones: token, features, gold, predicted.

    A corpus gets a column for each layer of its spans. Beside a prediction, a scorer looks for one: the outermost.
    A nested model's spans are refused, since a stream's rows must have their width before its depth is known.
    """

    name = "conll"
    suffixes = (".conll", ".csv", ".tsv")
    holds = ("tokens", "tags")

    def __init__(self, options: WriteOptions) -> None:
        super().__init__(options)
        self._labellers: dict[str, Labeller] = {}
        self._has_gold: bool | None = None
        self._marks_documents = False
        self._features: list[str] = []
        self._depth, self._changed, self._left_out = 1, 0, 0

    def prepare(self, records: Sequence[Record], reading: Reading) -> None:
        """Parse the gold spans that will be written. The first record decides if any are, for rows of one width."""
        for record in filter(attrgetter("has_text"), records):
            block, file = record.original, record.place.file
            if record.labels is not None and (_repeats_gold(block.columns) if block else self._has_gold is not False):
                self._labellers = {file: self._labellers.get(file) or Labeller(reading)}
                try:
                    record.gold = record.gold if self._labellers[file].label([record]) else ()
                except SegcrfError as error:
                    if self._has_gold is None:
                        logger.warning("The input's own labels cannot be read: %s", error)
                    elif not block:  # A column file's tags are repeated as they are, for a scorer to name the fault.
                        record.fail(str(error).removeprefix(f"{record.place}: "))
            if self._has_gold is None:
                self._has_gold = record.gold is not None
                if self._has_gold:
                    logger.info("Writing the input's own labels before the prediction, where `segcrf score` looks.")

    def encode(self, records: Sequence[Record]) -> Iterable[bytes]:
        if corpus := [record for record in records if record.predicted is None and not record.error]:
            documents = [record.document for record in corpus]
            self._features = list({name: 0 for each in documents for row in each.features or () for name in row})
            self._marks_documents = any(len(document.sentence_starts) > 1 for document in documents)
            self._has_gold = any(record.gold is not None for record in corpus)
            self._depth = max(1, *(len(layers(record.gold or ())) for record in corpus))
            _warn_of_losses(corpus, self._features, self._depth)
            if self._depth > 1:
                return chain([f"{declaration(len(self._features), self._depth)}\n".encode()], map(self.write, records))
        return map(self.write, records)

    def write(self, record: Record) -> bytes:
        lines = [f"# error = {self._cell(record.error)}"] if record.error else []
        if record.predicted is not None and record.gold:
            self._left_out += len(record.gold) - len(outermost(record.gold))
        if record.original is not None:
            lines += record.original.lines if record.error else _extended_lines(record, record.original)
        elif record.error:
            lines += f"# input = {json.dumps(record.fields, ensure_ascii=False)}", ""
        elif len(record.document) or record.predicted is not None:
            lines += self._new_lines(record)
        return "\n".join([*lines, ""]).encode("utf-8", "backslashreplace")

    def finish(self) -> Iterable[bytes]:
        if self._changed:
            logger.warning("Changed %d cell(s) that a column file cannot hold, such as a line break.", self._changed)
        if self._left_out:
            logger.warning(
                "The gold column lacks %d inner span(s). `segcrf eval` scores them, and --to jsonl keeps them.",
                self._left_out,
            )
        return ()

    def _new_lines(self, record: Record) -> Iterator[str]:
        document = record.document
        written = (layers(record.gold or ()) + [[]] * self._depth)[: self._depth] if self._has_gold else []
        if record.predicted is not None:
            written.append([span[:3] for span in record.flat_spans])
        # A gold span may start or end inside one of a model's tokens, which then takes two rows.
        offsets = split_at(document.offsets, (span[:2] for span in record.gold or ()))
        first = {start: index for index, start in enumerate(offsets[::2])}
        last = {end: index + 1 for index, end in enumerate(offsets[1::2])}
        tokens = [document.text[start:end] for start, end in zip(first, last, strict=True)]
        features = [
            [str(row.get(name, "_")) for row in document.features or [{}] * len(tokens)] for name in self._features
        ]
        ranges = ([(first[start], last[end], label) for start, end, label in layer] for layer in written)
        tags = [tags_from_spans(layer, len(tokens), self.options.scheme) for layer in ranges]
        rows = ["\t".join(map(self._cell, row)) for row in zip(tokens, *features, *tags, strict=True)]
        starts = [first[document.offsets[2 * start]] for start in document.sentence_starts] or [0]
        self._marks_documents |= len(starts) > 1
        if self._marks_documents:
            yield from ("\t".join([DOCUMENT_START, *["-X-"] * len(features), *[OUTSIDE] * len(tags)]), "")
        for start, end in pairwise([*starts, len(rows)]):
            yield from (*rows[start:end], "")

    def _cell(self, text: str) -> str:
        """Change as little as it takes for a text to read back as one cell between tabs."""
        if text.isalnum():
            return text
        cell = _SURROGATE.sub("\ufffd", _BREAKS_A_ROW.sub(" ", text)).strip(" ") or "_"
        cell = cell.removeprefix("-") if DOCUMENT_START in cell and starts_document([cell]) else cell
        self._changed += cell != text
        return cell


def _repeats_gold(columns: Columns) -> bool:
    # A scorer cannot see sentence ids, so beside them only IOB2 keeps two sentences' spans apart.
    return columns.tag is not None and (columns.tag < len(columns.names) - 1 or columns.sentence is not None)


def _extended_lines(record: Record, block: Block) -> Iterator[str]:
    columns, separator, document = block.columns, block.columns.separator, record.document
    repeats_gold, keeps_spaces = _repeats_gold(columns), LABEL_STUDIO_CELLS in block.lines[-1]
    ranges = [
        (*span.token_span, span.label if keeps_spaces else span.label.replace(separator, "_"))
        for span in record.flat_spans
    ]
    added = tags_from_spans(ranges, len(document))
    if repeats_gold and columns.tag is not None:
        gold = [block.rows[number][columns.tag] for number in record.lines]
        if record.gold is not None:
            gold = Document.from_text(document.text, outermost(record.gold), tokens=document.tokens).tags()
        added = list(map(separator.join, zip(gold, added, strict=True)))
    by_line = dict(zip(record.lines, added, strict=True))
    for number, line in enumerate(block.lines, block.first):
        if number in by_line:
            yield _without_padding(line, columns) + separator + by_line[number]
        elif number not in block.rows:  # A row with no token is dropped here too, or it would cut a span in two.
            yield _extend_other(line, columns, repeats_gold)


def _without_padding(line: str, columns: Columns) -> str:
    """Drop the spaces and empty cells after a row's last column."""
    if columns.separator == " ":
        return line.rstrip(" \t")
    spare = len(split_cells(line, columns.separator, columns.quoted)) - len(columns.names)
    return line.rsplit(columns.separator, spare)[0] if spare > 0 else line


def _extend_other(line: str, columns: Columns, repeats_gold: bool) -> str:
    """Keep a document's first line and a table's header as wide as the rows."""
    cells = split_cells(line, columns.separator, columns.quoted)
    if starts_document(cells):
        return columns.separator.join([_without_padding(line, columns), *[OUTSIDE] * (1 + repeats_gold)])
    if line in columns.preamble and columns.quoted and len(cells) == len(columns.names) and not is_blank(cells[1:]):
        return columns.separator.join([line, *["gold"] * repeats_gold, "prediction"])
    return line


def _warn_of_losses(records: Sequence[Record], features: list[str], depth: int) -> None:
    documents = [record.document for record in records]
    rows = (row for each in (documents if features else ()) for row in each.features or [{}] * len(each))
    losses = {
        "annotated_labels, so a label that nobody looked for will read as absent": any(
            document.annotated_labels is not None for document in documents
        ),
        "features that are numbers, booleans or missing, which become text": any(
            not isinstance(row.get(name), str) for row in rows for name in features
        ),
        "documents with no token, which are left out": any(
            not len(record.document) and not isinstance(record.original, Block) for record in records
        ),
        "texts with no labels beside labelled ones, so they will read as having no span": (
            len({record.gold is None for record in records}) > 1
        ),
        "the records' id and meta": any(record.fields for record in records),
    }
    for loss in filter(losses.get, losses):
        logger.warning("A column file cannot hold %s. Use --to jsonl to keep them.", loss)
    if features:
        names = ",".join(["token", *features, *["tag"] * depth])
        logger.warning("A column file does not name its features. Read them with --columns %s.", names)
