"""Writing a corpus as JSON Lines or as a column file."""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise

from segcrf.corpus.context import Entry
from segcrf.corpus.jsonl import dump_line, record_from_document
from segcrf.corpus.layout import DOCUMENT_START, starts_document
from segcrf.corpus.report import logger
from segcrf.document import Document, Tokenizer

_BREAKS_A_ROW = re.compile("[\t\r\n]")
_SURROGATE = re.compile("[\ud800-\udfff]")


def tokenize(entries: Sequence[Entry], tokenizer: Tokenizer) -> list[Entry]:
    """Give raw texts tokens, split wherever a span starts or ends."""
    if inside := sum(count_cutting_spans(entry.document, tokenizer) for entry in entries):
        logger.warning(
            "Tokens were split for %d span(s) with an edge inside a word. A score on the output has that help; "
            "--to jsonl --tokenizer none keeps raw text raw.",
            inside,
        )
    return [entry._replace(document=entry.document.cut(tokenizer, keep_spans=True)) for entry in entries]


def count_cutting_spans(document: Document, tokenizer: Tokenizer) -> int:
    """Count the spans of raw text that start or end inside a token, and so cannot be predicted exactly."""
    if document.has_tokens or not document.spans:
        return 0
    edges = set(tokenizer.offsets(document.text))
    return sum(span.start not in edges or span.end not in edges for span in document.spans)


def jsonl_lines(entries: Sequence[Entry]) -> Iterator[bytes]:
    for entry in entries:
        yield dump_line({**entry.fields, **record_from_document(entry.document)})


def conll_lines(entries: Sequence[Entry], scheme: str) -> Iterator[bytes]:
    """Write the token, any features and the tag, between tabs. Warn of all that a column file cannot hold."""
    documents = [entry.document for entry in entries if len(entry.document)]
    names = list(dict.fromkeys(name for document in documents for row in document.features or () for name in row))
    _warn_of_losses(entries, names)
    marked = any(len(document.sentence_starts) > 1 for document in documents)
    cleaned: dict[str, str] = {}
    changed = 0
    for document in documents:
        columns = [document.tokens, *(_feature_column(document, name) for name in names), document.tags(scheme)]
        cleaned |= {cell: safe_cell(cell) for column in columns for cell in column if cell not in cleaned}
        changed += sum(cleaned[cell] != cell for column in columns for cell in column)
        rows = ["\t".join([cleaned[cell] for cell in row]) + "\n" for row in zip(*columns, strict=True)]
        if marked:
            yield "\t".join([DOCUMENT_START, *["-X-"] * len(names), "O\n\n"]).encode()
        for start, end in pairwise((*document.sentence_starts, len(document))):
            yield "".join([*rows[start:end], "\n"]).encode()
    if changed:
        logger.warning("Changed %d cell(s) that a column file cannot hold, such as a line break as a token.", changed)


def _feature_column(document: Document, name: str) -> list[str]:
    return [str(row.get(name, "_")) for row in document.features or [{}] * len(document)]


def safe_cell(cell: str) -> str:
    """Change as little as it takes for a token to read back as one cell between tabs."""
    cell = _SURROGATE.sub("\ufffd", _BREAKS_A_ROW.sub(" ", cell)).strip(" ") or " "
    return cell.removeprefix("-") if starts_document([cell]) else cell


def _warn_of_losses(entries: Sequence[Entry], names: list[str]) -> None:
    documents = [entry.document for entry in entries]
    losses = {
        "annotated_labels, so a label that nobody looked for will read as absent": any(
            document.annotated_labels is not None for document in documents
        ),
        "features that are numbers, booleans or missing, which become text": any(
            not isinstance(row.get(name), str)
            for document in (documents if names else ())
            for row in document.features or [{}] * len(document)
            for name in names
        ),
        "documents with no token, which are left out": not all(map(len, documents)),
        "the records' id and meta": any(entry.fields for entry in entries),
    }
    for loss, happens in losses.items():
        if happens:
            logger.warning("A column file cannot hold %s. Use --to jsonl to keep them.", loss)
    if names:
        logger.warning(
            "A column file does not name its features. Read them with --columns token,%s,tag.", ",".join(names)
        )
