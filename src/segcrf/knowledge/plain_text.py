"""Streaming the sentences of unlabelled text."""

import logging
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from segcrf.corpus.source import find_files
from segcrf.files import PathLike
from segcrf.knowledge.sources import numbered_lines
from segcrf.text import Tokenizer

logger = logging.getLogger(__name__)

_SAMPLED_LINES = 200


def read_sentences(source: Iterable[PathLike], tokenizer: Tokenizer) -> Iterator[list[str]]:
    """Yield the tokens of each line of some files and folders, plain or gzipped."""
    for path in find_files(source):
        if path.suffix == ".ann":  # brat's annotations, beside its texts.
            continue
        sample: list[str] = []
        for _, line in numbered_lines(path):
            if len(sample) < _SAMPLED_LINES:
                sample.append(line)
                if len(sample) == _SAMPLED_LINES and tokenizer.name == "whitespace":
                    _warn_if_untokenised(path, "\n".join(sample))
            offsets = tokenizer.offsets(line)
            yield [line[start:end] for start, end in zip(offsets[::2], offsets[1::2], strict=True)]


def _warn_if_untokenised(path: Path, sample: str) -> None:
    attached, apart = len(re.findall(r"\w, |\w[，。]", sample)), len(re.findall(" [,，。]", sample))
    if attached > max(apart, 10):
        logger.warning("%s has punctuation joined to its words. For raw text, give --tokenizer words.", path)
