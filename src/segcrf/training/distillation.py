"""More examples: unlabelled text, labelled by a stronger model where that is sure."""

import logging
import os
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate, chain, groupby

import numpy as np
import torch

from segcrf.corpus.source import find_files, load_source
from segcrf.document import Document
from segcrf.errors import SegcrfError
from segcrf.features.batch import Batch
from segcrf.files import PathLike
from segcrf.runtime import Tagger
from segcrf.runtime.batching import group_documents
from segcrf.runtime.results import spans_by_document
from segcrf.spans import Span
from segcrf.text import Tokenizer
from segcrf.training.examples import Example, cut_down
from segcrf.training.learner import Learner, weights_of
from segcrf.training.progress import progress_bar

logger = logging.getLogger(__name__)

# A span above the first is taught. The tokens of one between the two are unknown. Everything else is outside.
_SURE, _DOUBTFUL = 0.8, 0.1
# A file with no blank lines is not one story, and must not pass the limit on a document's length.
_MOST_LINES = 200


def read_unlabelled(source: PathLike | Iterable[PathLike], tokenizer: Tokenizer) -> list[Document]:
    """Read files or folders with one sentence a line, and a blank line after each document."""
    documents = []
    for path in find_files([source] if isinstance(source, str | os.PathLike) else source):
        for blank, group in groupby(load_source(path).lines(), key=lambda line: not line.strip()):
            lines = [] if blank else list(group)
            for first in range(0, len(lines), _MOST_LINES):
                documents.append(_join(lines[first : first + _MOST_LINES], tokenizer))  # noqa: PERF401
    if not any(documents):
        raise SegcrfError("The --unlabelled files have no text.")
    return documents


def check_teacher(teacher: Tagger, labels: Sequence[str], tokenizer: Tokenizer) -> None:
    """Refuse a teacher that cannot help a student with these labels and tokens."""
    if set(labels).isdisjoint(teacher.labels):
        raise SegcrfError(
            f"The teacher's labels ({', '.join(teacher.labels)}) and the data's ({', '.join(labels)}) have none in "
            "common. Train the teacher on the same labels."
        )
    if (teacher.tokenizer.name == "chars") != (tokenizer.name == "chars"):
        raise SegcrfError(
            f"The teacher's tokeniser is {teacher.tokenizer.name} and the student's is {tokenizer.name}, so it would "
            "be given tokens unlike any that it has seen. Train both with the same --tokenizer."
        )


def teach(
    teacher: Tagger, documents: Sequence[Document], labels: Sequence[str], limit: int, device: torch.device
) -> list[Example]:
    """Label the documents, cut down to about `limit` tokens, with the student's `labels`."""
    parts = [part for document in documents for part in cut_down(document, limit) if len(part)]
    untaught = np.array([label not in teacher.labels for label in labels])
    examples = []
    with progress_bar() as show:
        for part, spans in zip(parts, _likely_spans(teacher, parts, device), strict=True):
            examples.append(_example(part, [span for span in spans if span.label in labels], labels, untaught))
            show("Labelling", len(examples) / len(parts))
    counts = sum(map(len, parts)), sum(len(example.spans) for example in examples)
    logger.info("In %s unlabelled tokens, the teacher is sure of %s spans.", *(f"{count:,}" for count in counts))
    return examples


def _likely_spans(teacher: Tagger, documents: Sequence[Document], device: torch.device) -> Iterator[list[Span]]:
    """Run a transformer in torch, which unlike tagging can use a GPU or bfloat16."""
    if len(teacher.scorers) > 1 or teacher.config.encoder.kind != "transformer":
        yield from teacher.tag_many(documents, threshold=_DOUBTFUL)
        return
    learner = Learner(teacher.scorers[0].featurizer, teacher.labels, teacher.config, device)
    learner.network.load_state_dict(weights_of(teacher.model))
    for batch in map(Batch.of, group_documents(documents)):
        found = learner.codec.decode(learner.score(batch), batch.sentences, _DOUBTFUL)
        yield from spans_by_document(batch, found, teacher.labels)


def _join(lines: Sequence[str], tokenizer: Tokenizer) -> Document:
    sentences = [
        tokens for line in lines if (tokens := Document.from_text(line).cut(tokenizer, keep_spans=False).tokens)
    ]
    starts: Iterator[int] = accumulate(map(len, sentences[:-1]), initial=0)
    return Document(chain.from_iterable(sentences), sentence_starts=starts if sentences else ())


def _example(document: Document, spans: Sequence[Span], labels: Sequence[str], untaught: np.ndarray) -> Example:
    sure = [(*span.token_span, labels.index(span.label)) for span in spans if span.probability >= _SURE]
    unknown = np.tile(untaught, (len(document), 1))
    for span in spans:
        if span.probability < _SURE:
            unknown[slice(*span.token_span)] = True
    return Example(document, np.array(sure, np.int64).reshape(-1, 3), unknown if unknown.any() else None)
