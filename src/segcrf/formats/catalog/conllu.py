"""CoNLL-U and CoNLL-U Plus, the treebanks of Universal Dependencies, with their entities in the column MISC."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import groupby, islice
from operator import attrgetter
from typing import NamedTuple

from segcrf.document import Document
from segcrf.document.offsets import MAX_TOKENS, align
from segcrf.document.schemes import OUTSIDE
from segcrf.errors import SegcrfError, brief
from segcrf.formats import Annotation, Labels, Place, Reader, Record, Source
from segcrf.formats.catalog.brat import DISCONTINUOUS
from segcrf.formats.cells import CLEAN_TAG, Row, are_all_tags
from segcrf.formats.columns import NEW_DOCUMENT
from segcrf.formats.options import split_names
from segcrf.formats.paragraphs import LineError, Lines, first_lines, labelled_if, paragraphs, parse_record
from segcrf.formats.report import Repair
from segcrf.formats.sentences import fields_of, labels_in_sentences

WIDENED = Repair("widened_spans", "Multiword tokens taken whole, though only some of their words are in a span")

_COLUMNS = ("ID", "FORM", "LEMMA", "UPOS", "XPOS", "FEATS", "HEAD", "DEPREL", "DEPS", "MISC")
# Where entities may be, the likeliest first. The last stands for a tag with no name before it.
ATTRIBUTES = ("NER", "ner", "NE", "name", "Entity", "")
ID = re.compile(r"(?P<first>\d{1,9})(-(?P<last>\d{1,9})|(?P<empty>\.\d+))?")
_COMMENT = re.compile(r"#\s*([\w. ]++)=(.*)")
_BRACKET = re.compile(r"\((?P<opening>[^()]++)(?P<alone>\))?|(?P<closing>[^()]++)\)")
_NUMBERED = re.compile(r"[^\W_]+_\d+(-[^\W_]+_\d+)*")  # As NameTag writes: `ORG_3-LOC_4`.
_SAMPLE_ROWS = 200


class _Row(NamedTuple):
    """A word, a multiword token or an empty node, which has no form."""

    line: int
    form: str
    part_of_speech: str
    misc: dict[str, str]


class _Token(NamedTuple):
    """A piece of the text, and the words that it stands for. An empty node has no form."""

    form: str
    words: list[_Row]
    space: str


@dataclass
class _Text:
    """The sentences of one record, and the fields of `Entity` as they were last declared."""

    sentences: list[Lines] = field(default_factory=list)
    entity_fields: Sequence[str] = ()


class ConlluReader(Reader):
    """Makes a record of each document, or of each sentence in a file that marks none."""

    names = ("conllu",)
    title = "CoNLL-U"
    suffixes = (".conllu", ".conllup")

    def __init__(self, source: Source) -> None:
        super().__init__(source)
        source.sample_until(lambda lines: any(line[:1].isdecimal() for line in lines[:-1]))
        sample = first_lines(source)
        self.columns = _declared_columns(sample)
        if not {"ID", "FORM"} <= set(self.columns):
            raise SegcrfError(f"{source.name}: its global.columns lacks ID or FORM. Name its columns with --columns.")
        self._has_documents = any(map(NEW_DOCUMENT.match, sample))
        self._attributes: set[str] = set()
        for cells in _first_rows(sample):
            self._row(0, cells)

    @classmethod
    def recognises(cls, source: Source) -> bool:
        """A file with a column of tags, or whose columns the user or the model has named, is a column file."""
        rows = source.sniffed(treebank_rows)
        if not rows or source.options.columns or len(split_names(source.reading.model_columns)) == len(rows[0]):
            return False
        others = ([row[name] for row in rows] for name in rows[0] if name not in _COLUMNS[:3])
        if any(map(are_all_tags, others)):
            return False
        return any(misc == "_" or "=" in misc for misc in (row.get("MISC", "_") for row in rows))

    def read(self) -> Iterator[Record]:
        records = (
            parse_record(self.source, [line for each in text.sentences for line in each], partial(self._record, text))
            for text in self._texts()
        )
        yield from labelled_if(lambda: self._attributes or self.options.each_token, records, self.source)
        if not self._attributes:
            self.title = "CoNLL-U with no entities (for its parts of speech, pass --each-token)"

    def _texts(self) -> Iterator[_Text]:
        text, size, has_words = _Text(), 0, False
        for lines in paragraphs(self.source):
            if any(NEW_DOCUMENT.match(line) for _, line in lines):
                if has_words:
                    yield text
                self._has_documents, text, size, has_words = True, _Text([], text.entity_fields), 0, False
            if declared := _comments(lines).get("global.entity"):
                text.entity_fields = declared.split("-")
            text.sentences.append(lines)
            has_words = has_words or not all(line.startswith("#") for _, line in lines)
            if (size := size + len(lines)) > 2 * MAX_TOKENS:
                place = Place(self.source.name, text.sentences[0][0][0])
                raise SegcrfError(f"{place}: a document may have {MAX_TOKENS:,} tokens. Split it with # newdoc lines.")
            if has_words and not self._has_documents:
                yield text
                text, size, has_words = _Text([], text.entity_fields), 0, False
        if has_words:
            yield text

    def _record(self, text: _Text, place: Place) -> Record:
        sentences = [list(self._tokens(lines)) for lines in text.sentences]
        pieces: list[str] = []
        shown: list[_Token] = []
        starts = []
        for lines, sentence in zip(text.sentences, sentences, strict=True):
            if tokens := [token for token in sentence if token.form]:
                starts.append(len(shown))
                pieces += _spell(tokens, _comments(lines).get("text", "")), tokens[-1].space
                shown += tokens
        forms = [token.form for token in shown]
        document = Document.from_text("".join(pieces[:-1]), tokens=forms, sentence_starts=starts)
        comments = _comments(text.sentences[0])
        id = comments.get("newdoc id") or (None if len(starts) > 1 else comments.get("sent_id"))
        labels = partial(self._labels, sentences, text.entity_fields)
        return Record(place, document, fields_of(document, id), labels, [token.words[0].line for token in shown])

    def _tokens(self, lines: Lines) -> Iterator[_Token]:
        whole, last, count = None, 0, 0
        words: list[_Row] = []
        for number, line in lines:
            if line.startswith("#"):
                continue
            cells = split_row(line)
            id = self._check(number, cells, count + 1)
            row = self._row(number, cells)
            if id["last"] and not whole:
                whole, last = row, int(id["last"])
                continue
            count += not id["empty"]
            words.append(row._replace(form="") if id["empty"] else row)
            if not whole or count == last:
                yield from _cut(whole or words[0], words)
                whole, words = None, []
        if whole:
            raise LineError(whole.line, f"the multiword token {brief(whole.form)} lacks some of its words. Add them.")

    def _check(self, number: int, cells: Row, expected: int) -> re.Match[str]:
        """Hold a row to the format, and give its id."""
        if len(cells) != len(self.columns) or not cells[self.columns.index("FORM")]:
            raise LineError(
                number,
                f"the row {brief(' '.join(cells))} has {sum(map(bool, cells))} columns, and CoNLL-U has "
                f"{len(self.columns)} between tabs. Write _ for an empty one.",
            )
        id = ID.fullmatch(written := cells[self.columns.index("ID")])
        if not id or int(id["first"]) != expected - bool(id["empty"]):
            raise LineError(
                number,
                f"the id is {brief(written)}, where word {expected} should follow. "
                "Number each sentence's words from 1, and put a blank line only between sentences.",
            )
        return id

    def _row(self, number: int, cells: Row) -> _Row:
        named = dict(zip(self.columns, cells, strict=False))
        # CoNLL-U Plus may give entities a column of their own, such as `RONEC:NE`.
        misc = {
            name.rpartition(":")[2]: cell for name, cell in named.items() if name not in _COLUMNS and cell not in "_*"
        }
        for item in named.get("MISC", "").split("|"):
            name, is_pair, value = item.partition("=")
            if is_pair or CLEAN_TAG.fullmatch(item):
                misc[name if is_pair else ""] = value if is_pair else item
        self._attributes.update(misc.keys() & ATTRIBUTES)
        return _Row(number, named.get("FORM", ""), named.get("UPOS", "_"), misc)

    def _labels(self, sentences: list[list[_Token]], entity_fields: Sequence[str], record: Record) -> Labels:
        attribute = min(self._attributes, key=ATTRIBUTES.index, default="")
        tokens = [token for sentence in sentences for token in sentence]
        values = [value for token in tokens for word in token.words if (value := word.misc.get(attribute))]
        if values and not self.options.each_token:
            marks = list(_marks(tokens, attribute, record.document))
            if any("(" in value or ")" in value for value in values):
                return labels_in_sentences(record, list(self._bracketed(marks, entity_fields)), self.report)
            if all(map(_NUMBERED.fullmatch, values)):
                return labels_in_sentences(record, _numbered(marks), self.report)
        tags, positions = [], [0]
        for sentence in sentences:
            for token in filter(attrgetter("form"), sentence):
                tags.append(self._tag(token, attribute))
                positions.append(positions[-1] + 1)
            tags.append("")
            positions.append(positions[-1])
        return Labels(tags=tags, positions=positions) if positions[-1] else Labels()

    def _tag(self, token: _Token, attribute: str) -> str:
        words = [word for word in token.words if word.form]
        if self.options.each_token:
            return "+".join(word.part_of_speech for word in words if word.part_of_speech != "_") or OUTSIDE
        tags = [word.misc.get(attribute, "_") for word in words]
        inside = [tag for tag in tags if tag not in (OUTSIDE, "_", "")]
        if inside and len({tag[2:] for tag in tags}) > 1:
            self.report.note(WIDENED, Place(self.source.name, words[0].line))
        return inside[0] if inside else OUTSIDE

    def _bracketed(self, marks: list["_Mark"], fields: Sequence[str]) -> Iterator[Annotation]:
        """Read `(e1-person` ... `e1)`. A closing bracket repeats the id, or else all of its opening."""
        unclosed: list[tuple[_Mark, str]] = []
        for mark in marks:
            if _BRACKET.sub("", mark.value):
                raise SegcrfError(
                    f"the entity {brief(mark.value)} on line {mark.line} has a stray bracket. Correct it."
                )
            for bracket in _BRACKET.finditer(mark.value):
                if bracket["opening"]:
                    unclosed.append((mark, bracket["opening"]))
                    if not bracket["alone"]:
                        continue
                closing = bracket["closing"] or bracket["opening"]
                fitting = (at for at in reversed(range(len(unclosed))) if closing in _names(unclosed[at][1], fields))
                if (at := next(fitting, None)) is None:
                    raise SegcrfError(
                        f"line {mark.line} closes the entity {brief(closing)}, which is not open. Open it."
                    )
                first, opening = unclosed.pop(at)
                if part := re.search(r"\[(\d+)/\d+\]", opening):
                    self.report.note(DISCONTINUOUS, Place(self.source.name, first.line), part[1] == "1")
                else:
                    yield Annotation(first.start, mark.end, _entity_type(opening, fields))
        for mark, opening in unclosed:
            raise SegcrfError(f"the entity {brief(opening)} that line {mark.line} opens is never closed. Close it.")


class _Mark(NamedTuple):
    """What a word says of entities, and where a span would start and end that did so at this word."""

    value: str
    line: int
    start: int
    end: int


def _marks(tokens: list[_Token], attribute: str, document: Document) -> Iterator[_Mark]:
    edges, count = [0, *document.offsets, len(document.text)], 0
    for token in tokens:
        # A span that starts at an empty node starts with the next token, and one that ends there with the last.
        start, count = edges[2 * count + 1], count + bool(token.form)
        for word in token.words:
            if value := word.misc.get(attribute):
                yield _Mark(value, word.line, start, edges[2 * count])


def _numbered(marks: list[_Mark]) -> list[Annotation]:
    mentions = sorted((name, mark.start, mark.end) for mark in marks for name in mark.value.split("-"))
    groups = (list(group) for _, group in groupby(mentions, key=lambda mention: mention[0]))
    return [Annotation(group[0][1], group[-1][2], group[0][0].partition("_")[0]) for group in groups]


def _names(opening: str, fields: Sequence[str]) -> list[str]:
    values = opening.split("-")
    return [
        opening,
        *([value for name, value in zip(fields, values, strict=False) if name in ("eid", "GRP")] or values),
    ]


def _entity_type(opening: str, fields: Sequence[str]) -> str:
    values = opening.split("-", len(fields) - 1)
    if not fields:  # Undeclared, the type comes first, or second after an id.
        fields = ("eid", "etype") if re.search(r"\d$", values[0]) else ("etype",)
    return next((value for name, value in zip(fields, values, strict=False) if name in ("etype", "entity")), "")


def _cut(whole: _Row, words: list[_Row]) -> Iterator[_Token]:
    """Cut a token into its words if they spell it, as `do` and `n't` do. `del` for `de el` stays whole."""
    space = "" if whole.misc.get("SpaceAfter") == "No" else " "
    # Some tools tag the token and not its words.
    tags = {name: whole.misc[name] for name in ATTRIBUTES if name in whole.misc}
    if tags and not any(name in word.misc for word in words for name in tags):
        parts_of_speech = "+".join(word.part_of_speech for word in words if word.form)
        words = [whole._replace(part_of_speech=parts_of_speech)]
    if "".join(word.form for word in words) == whole.form:
        yield from (_Token(word.form, [word], space if word is words[-1] else "") for word in words)
    else:
        yield _Token(whole.form, words, space)


def _spell(tokens: list[_Token], given: str) -> str:
    """Give a sentence's text: its `# text` if the tokens spell that, since not every file has `SpaceAfter`."""
    try:
        align(given, (token.form for token in tokens))
    except SegcrfError:
        return "".join(token.form + token.space for token in tokens[:-1]) + tokens[-1].form
    return given


def split_row(line: str) -> Row:
    return [cell.strip(" ") or cell for cell in line.rstrip("\t ").split("\t")] if "\t" in line else line.split()


def treebank_rows(source: Source) -> list[dict[str, str]]:
    """Give the first rows by their columns' names, if most are shaped as a treebank's."""
    sample = source.sniffed(first_lines)
    columns, rows = _declared_columns(sample), _first_rows(sample)
    named = [dict(zip(columns, row, strict=True)) if len(row) == len(columns) else {} for row in rows]
    fitting = list(filter(_fits, named))
    # A table of texts may have as many columns, and numbers in the same ones, but it starts with a header.
    is_start = source.suffix in ConlluReader.suffixes or all(map(_fits, named[:1]))
    return fitting if is_start and 2 * len(fitting) > len(rows) else []


def _fits(row: dict[str, str]) -> bool:
    head, codes = row.get("HEAD", "_"), (row.get(name, "") for name in _COLUMNS[3:9])
    has_numbers = bool(ID.fullmatch(row.get("ID", ""))) and (head == "_" or head.isdecimal())
    return has_numbers and "FORM" in row and " " not in "".join(codes)


def _first_rows(lines: Sequence[str]) -> list[Row]:
    return [*map(split_row, islice((line for line in lines if line.strip() and line[0] != "#"), _SAMPLE_ROWS))]


def _comments(lines: Lines) -> dict[str, str]:
    matches = (_COMMENT.match(line) for _, line in lines)
    return {match[1].strip().lower(): match[2].strip() for match in matches if match}


def _declared_columns(sample: Sequence[str]) -> Sequence[str]:
    return _comments(list(enumerate(sample[:1]))).get("global.columns", "").split() or _COLUMNS
