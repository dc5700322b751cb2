"""Reading a column file as a stream of documents that remember their lines."""

import logging
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress

from segcrf.corpus.columns import Sentence, split_sentences
from segcrf.corpus.layout import DOCUMENT_START, Layout, Mark, Row
from segcrf.corpus.report import Place
from segcrf.corpus.roles import detect_layout
from segcrf.document import MAX_TOKENS, Document
from segcrf.errors import SegcrfError
from segcrf.records.options import TagOptions
from segcrf.records.record import ColumnLines, Record
from segcrf.records.stream import check_decoded
from segcrf.tagging import Tagger, runtime_of

logger = logging.getLogger(__name__)


class _BadRow(list[str]):
    """Stands in for a malformed row, so that its document fails alone and the rest are still read."""

    error: SegcrfError


class _ForgivingLayout(Layout):
    def parse(self, line: str) -> Row | Mark:
        try:
            check_decoded(line)
            return super().parse(line)
        except SegcrfError as error:
            row = _BadRow([""] * len(self.names))
            row.error = error
            return row


def _forgiving(layout: Layout) -> Layout:
    return _ForgivingLayout(**{field: getattr(layout, field) for field in Layout.__dataclass_fields__})


def choose_layout(head: Sequence[str], name: str, options: TagOptions, trained: str | None, *, needed: bool) -> Layout:
    """Take the user's `--columns`, or else those that the model was `trained` with if they fit or are `needed`."""

    def layout_for(columns: str | None) -> Layout:
        return detect_layout(head, name, columns=columns, format=options.format, need_tag=False)

    if options.columns or not trained or needed:
        return layout_for(options.columns or trained)
    try:
        remembered = layout_for(trained)
    except SegcrfError:
        return layout_for(None)
    with suppress(SegcrfError):
        if (detected := layout_for(None)).tag == remembered.token or (detected.tag is None) != (remembered.tag is None):
            return detected
    return remembered


def check_has_features(head: Sequence[str], name: str, options: TagOptions, tagger: Tagger) -> None:
    """Refuse lines that are columns only by the model's need. Short sentences may have as many words as a row."""
    with suppress(SegcrfError):
        layout = _forgiving(choose_layout(head, name, options, runtime_of(tagger).columns, needed=True))
        rows = [row for sentence in split_sentences(head, layout, name) for row in sentence.rows]
        if not rows or runtime_of(tagger).knows_features(Document(["_"] * len(rows), features=layout.features(rows))):
            return
    needed = ", ".join(runtime_of(tagger).feature_names)
    raise SegcrfError(
        f"{name} seems to be text alone, and the model needs token features: {needed}. "
        "Give a column file or JSON Lines with them. If this is a column file, add --format conll."
    )


def read_columns(lines: Iterable[str], head: Sequence[str], name: str, layout: Layout) -> Iterator[Record]:
    """Make a record of each document, or of each sentence until a document is marked. `head` starts `lines`."""
    logger.info("Reading %s as %s.", name, layout)
    if layout.doubt:
        logger.warning("%s: %s", name, layout.doubt)
    layout = _forgiving(layout)
    waiting: list[str] = []
    done = 0

    def remember() -> Iterator[str]:
        for line in lines:
            if len(waiting) > 2 * MAX_TOKENS:
                raise SegcrfError(
                    f"{Place(name, done + 1)}: a document may have {MAX_TOKENS:,} tokens. "
                    f"Split it with {DOCUMENT_START} lines."
                )
            waiting.append(line)
            yield line

    marked = any(sentence.opens_document for sentence in split_sentences(head, layout, name))
    for sentences in _group(split_sentences(remember(), layout, name), marked):
        count = sentences[-1].lines[-1] - done
        yield _record(sentences, layout, name, waiting[:count], done + 1)
        del waiting[:count]
        done += count
    if waiting:
        yield Record(done + 1, {}, columns=ColumnLines(layout, waiting, [], []))


def _group(sentences: Iterable[Sentence], marked: bool) -> Iterator[list[Sentence]]:
    group: list[Sentence] = []
    for sentence in sentences:
        if sentence.opens_document and group:
            yield group
            group = []
        marked |= sentence.opens_document
        if marked:
            group.append(sentence)
        else:
            yield [sentence]
    if group:
        yield group


def _record(sentences: list[Sentence], layout: Layout, name: str, lines: list[str], first: int) -> Record:
    rows: list[Row] = []
    numbers: list[int] = []
    starts = []
    for sentence in sentences:
        starts.append(len(rows))
        rows += sentence.rows
        numbers += sentence.lines
    record = Record(numbers[0], {}, columns=ColumnLines(layout, lines, rows, [number - first for number in numbers]))
    place = numbers[0]
    try:
        for number, row in zip(numbers, rows, strict=True):
            if isinstance(row, _BadRow):
                place = number
                raise row.error
        record.document = Document([row[layout.token] for row in rows], (), starts, layout.features(rows))
    except SegcrfError as error:
        record.fields, record.error = {"input": "\n".join(lines).strip("\n")}, f"{Place(name, place)}: {error}"
    else:
        record.fields = _kept_fields(rows, starts, layout, record.document)
    return record


def _kept_fields(rows: list[Row], starts: list[int], layout: Layout, document: Document) -> dict[str, object]:
    ids = [rows[0][column] for column in map(layout.column, ("document", "sentence")) if column is not None]
    fields = {
        "id": next(filter(None, ids), None),
        "sentence_starts": starts if len(starts) > 1 else None,
        "features": document.features,
        "input_tags": None if layout.tag is None else [row[layout.tag] for row in rows],
    }
    return {name: value for name, value in fields.items() if value is not None}
