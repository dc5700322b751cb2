"""The text that the service and Spark are measured on, and how their answers are checked."""

import json
import os
import platform
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import segcrf
from benchmarks.corpora import CORPORA
from benchmarks.markdown import table
from benchmarks.natural_text import Spacer
from segcrf import Span

# The order of a sum, and so its last bits, may depend on the size of the batch.
TOLERANCE = 1e-4


def news(*, by_sentence: bool) -> list[str]:
    """CoNLL-2003's dev set as raw text: its sentences, or its articles."""
    documents = list(segcrf.read(CORPORA["conll2003"].dev))
    spacer = Spacer(documents)
    if by_sentence:
        return [spacer.join([sentence])[0].text for document in documents for sentence in document.sentences()]
    return [document.text for document in spacer.texts(documents)]


def same_spans(found: Sequence[Mapping[str, Any]], expected: Sequence[Span]) -> bool:
    return len(found) == len(expected) and all(
        (each["start"], each["end"], each["label"], each["text"], tuple(each["token_span"])) == span[:5]
        and abs(each["probability"] - span.probability) < TOLERANCE
        for each, span in zip(found, expected, strict=True)
    )


def report(results: dict[str, Any], output: Path, rows: Iterable[Sequence[str]]) -> None:
    """Write the results with the machine's description, and print the rows as a Markdown table."""
    machine = f"{os.cpu_count()} cores of {platform.machine()}, Python {platform.python_version()}"
    output.parent.mkdir(exist_ok=True)
    output.write_text(json.dumps({"machine": machine, **results}, indent=2) + "\n")
    head, *body = rows
    print(table(head, body))
