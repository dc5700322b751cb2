"""Reading unlabelled text, for clusters and for a teacher."""

import logging
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate, chain, groupby, islice
from pathlib import Path

from segcrf.corpus.source import display_name, find_files, load_source
from segcrf.document import Document, Tokenizer
from segcrf.errors import SegcrfError
from segcrf.features.knowledge.sources import numbered_lines
from segcrf.records.detection import detect_kind
from segcrf.records.options import TagOptions
from segcrf.support.files import PathLike

logger = logging.getLogger(__name__)

_SAMPLED_LINES = 200
# A file with no blank lines is not one story, and must not pass the limit on a document's length.
_MOST_LINES = 200
_OTHER_KINDS = {"jsonl": "JSON Lines", "table": "a table", "columns": "a file with a token on each line"}


def read_sentences(source: Iterable[PathLike], tokenizer: Tokenizer) -> Iterator[list[str]]:
    """Yield the tokens of each line of some files and folders, plain or gzipped."""
    for path in _text_files(source):
        lines = (line for _, line in numbered_lines(path))
        head = list(islice(lines, _SAMPLED_LINES))
        _check_plain(path, head)
        if tokenizer.name == "whitespace":
            _warn_if_untokenised(path, "\n".join(head))
        for line in chain(head, lines):
            offsets = tokenizer.offsets(line)
            yield [line[start:end] for start, end in zip(offsets[::2], offsets[1::2], strict=True)]


def read_documents(source: PathLike | Iterable[PathLike], tokenizer: Tokenizer) -> list[Document]:
    """Read files or folders with one sentence a line, and a blank line after each document."""
    documents = []
    for path in _text_files(source):
        lines = list(load_source(path).lines())
        _check_plain(path, lines)
        for blank, group in groupby(lines, key=lambda line: not line.strip()):
            while not blank and (sentences := list(islice(group, _MOST_LINES))):
                documents.append(_join(sentences, tokenizer))
    if not any(documents):
        raise SegcrfError("The --unlabelled files have no text.")
    return documents


def _text_files(source: PathLike | Iterable[PathLike]) -> list[Path]:
    return [path for path in find_files(source) if path.suffix != ".ann"]  # brat's annotations lie beside its texts.


def _check_plain(path: Path, head: Sequence[str]) -> None:
    """Refuse a file whose tags or field names would be taken for words."""
    name = display_name(path)
    if (kind := detect_kind(head, name, TagOptions())) != "text":
        raise SegcrfError(f"{name}: this looks like {_OTHER_KINDS[kind]}. Give plain text, with a sentence a line.")


def _warn_if_untokenised(path: Path, sample: str) -> None:
    attached, apart = len(re.findall(r"\w, |\w[，。]", sample)), len(re.findall(" [,，。]", sample))
    if attached > max(apart, 10):
        logger.warning("%s has punctuation joined to its words. For raw text, give --tokenizer words.", path)


def _join(lines: Sequence[str], tokenizer: Tokenizer) -> Document:
    sentences = [
        tokens for line in lines if (tokens := Document.from_text(line).cut(tokenizer, keep_spans=False).tokens)
    ]
    starts: Iterator[int] = accumulate(map(len, sentences[:-1]), initial=0)
    return Document(chain.from_iterable(sentences), sentence_starts=starts if sentences else ())
