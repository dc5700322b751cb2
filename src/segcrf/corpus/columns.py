"""Column files and CSV: one token a line."""

from array import array
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from operator import itemgetter
from reprlib import repr as brief
from typing import NamedTuple

from segcrf.corpus.context import Context, Entry, located
from segcrf.corpus.layout import Layout, Mark, Row
from segcrf.corpus.report import Place, logger
from segcrf.corpus.roles import SAMPLE_LINES, detect_layout
from segcrf.document import Document
from segcrf.document.schemes import OUTSIDE, spans_from_tags
from segcrf.document.spans import LabelledRange
from segcrf.errors import SegcrfError

_LONG_SENTENCE = 500


class Sentence(NamedTuple):
    """The rows of one sentence, the line number of each, and whether a document boundary came before it."""

    rows: list[Row]
    lines: list[int]
    opens_document: bool


def split_sentences(lines: Iterable[str], layout: Layout, name: str) -> Iterator[Sentence]:
    """Group a file's lines, from its first, into sentences. Each is given as soon as its end has been read."""
    id_columns = layout.column("document"), layout.column("sentence")
    has_ids = id_columns != (None, None)
    ids = ["", ""]
    sentence = Sentence([], [], False)
    boundary: Mark | None
    for number, line in enumerate(lines, 1):
        try:
            row = layout.parse(line)
        except SegcrfError as error:
            raise SegcrfError(f"{Place(name, number)}: {error}") from None
        if isinstance(row, Mark):
            # Where ids mark the sentences, an empty row means nothing.
            boundary = None if row is Mark.COMMENT or (row is Mark.BLANK and id_columns[1] is not None) else row
        else:
            boundary = _follow_ids(row, id_columns, ids) if has_ids else None
        if boundary:
            if sentence.rows:
                yield sentence
            opens = boundary is Mark.DOCUMENT or (sentence.opens_document and not sentence.rows)
            sentence = Sentence([], [], opens)
        if isinstance(row, list):
            sentence.rows.append(row)
            sentence.lines.append(number)
    if sentence.rows:
        yield sentence


def _follow_ids(row: Row, columns: Sequence[int | None], ids: list[str]) -> Mark | None:
    """Bring the current document and sentence `ids` up to date, and give the boundary before this row, if any."""
    boundary = None
    for level, mark in ((1, Mark.BLANK), (0, Mark.DOCUMENT)):
        column = columns[level]
        if column is not None and row[column].strip() not in ("", ids[level]):
            ids[level], boundary = row[column].strip(), mark
    return boundary


class _Tagged(NamedTuple):
    """A sentence, cut down to what a document needs while the rest of the file is read."""

    tokens: list[str]
    tags: list[str]
    features: list[dict[str, str]] | None
    lines: list[int]
    opens_document: bool


def read_columns(context: Context) -> Iterator[Entry]:
    source, options = context.source, context.options
    head = list(islice(source.lines(), SAMPLE_LINES))
    layout = detect_layout(head, context.name, columns=options.columns, format=options.format)
    context.announce(str(layout))
    if layout.doubt:
        logger.warning("%s: %s", context.name, layout.doubt)

    token, tag = itemgetter(layout.token), itemgetter(layout.names.index("tag"))
    sentences, counts = [], Counter[str]()
    for rows, lines, opens_document in split_sentences(source.lines(), layout, context.name):
        tags = list(map(tag, rows))
        counts.update(tags)
        sentences.append(_Tagged(list(map(token, rows)), tags, layout.features(rows), lines, opens_document))

    if len(sentences) == 1 and len(sentences[0].tokens) > _LONG_SENTENCE:
        logger.warning(
            "%s is all one sentence. End each with a blank line, or name their ids in --columns, as in "
            "token,tag,sentence.",
            context.name,
        )

    def place_of(written: str) -> Place:
        first = next(sentence for sentence in sentences if written in sentence.tags)
        return Place(context.name, first.lines[first.tags.index(written)])

    clean = context.clean_tags(counts, place_of)
    if layout.plain_tags and OUTSIDE not in clean.values() and not (options.labels or options.label_names):
        logger.warning(
            "%s: no tag is O, so every token is in a span, with labels such as %s. If one of them means no span, "
            "name the others in --labels. If they are not labels, this is not the layout: see --columns.",
            *(context.name, ", ".join(brief(tag) for tag, _ in counts.most_common(4))),
        )
    for group in _group(sentences):
        yield _entry(group, clean, context)


def _group(sentences: list[_Tagged]) -> list[list[_Tagged]]:
    """Gather sentences into documents. In a file that marks none, each sentence is one."""
    marked = any(sentence.opens_document for sentence in sentences)
    groups: list[list[_Tagged]] = []
    for sentence in sentences:
        if sentence.opens_document or not marked or not groups:
            groups.append([])
        groups[-1].append(sentence)
    return groups


def _entry(sentences: list[_Tagged], clean: dict[str, str], context: Context) -> Entry:
    tokens: list[str] = []
    spans: list[LabelledRange] = []
    features: list[dict[str, str]] = []
    starts, lines = [], array("i")
    for sentence in sentences:
        first = len(tokens)
        starts.append(first)
        found = spans_from_tags([clean[tag] for tag in sentence.tags])
        spans += [(first + start, first + end, label) for start, end, label in found]
        tokens += sentence.tokens
        lines.extend(sentence.lines)
        features += sentence.features or ()
    place = Place(context.name, sentences[0].lines[0])
    with located(place):
        document = Document(tokens, context.select(spans), starts, features or None)
    return Entry(document, place, bool(spans), lines=lines)
