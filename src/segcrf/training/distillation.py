"""More examples: unlabelled text, labelled by a stronger model where that is sure."""

import logging
from collections.abc import Iterator, Sequence

import numpy as np
import torch

from segcrf.document import Document, Tokenizer
from segcrf.document.spans import Span
from segcrf.errors import SegcrfError
from segcrf.features.batch import Batch
from segcrf.tagging import Tagger, runtime_of
from segcrf.tagging.batching import group_documents
from segcrf.tagging.results import spans_by_document
from segcrf.training.examples import Example, cut_down
from segcrf.training.learner import Learner, weights_of
from segcrf.training.progress import progress_bar

logger = logging.getLogger(__name__)

# A span above the first is taught. The tokens of one between the two are unknown. Everything else is outside.
_SURE, _DOUBTFUL = 0.8, 0.1


def check_teacher(teacher: Tagger, labels: Sequence[str], tokenizer: Tokenizer) -> None:
    """Refuse a teacher that cannot help a student with these labels and tokens."""
    if set(labels).isdisjoint(teacher.labels):
        raise SegcrfError(
            f"The teacher's labels ({', '.join(teacher.labels)}) and the data's ({', '.join(labels)}) have none in "
            "common. Train the teacher on the same labels."
        )
    if needed := runtime_of(teacher).feature_names:
        raise SegcrfError(
            f"The teacher needs token features ({', '.join(needed)}), and unlabelled text has none. "
            "Train it without them."
        )
    theirs = runtime_of(teacher).tokenizer.name
    if (theirs == "chars") != (tokenizer.name == "chars"):
        raise SegcrfError(
            f"The teacher's tokeniser is {theirs} and the student's is {tokenizer.name}, so it would "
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
    if not counts[1]:
        logger.warning("That teaches only what is not a span. Check the teacher, and that the text is like its own.")
    return examples


def _likely_spans(teacher: Tagger, documents: Sequence[Document], device: torch.device) -> Iterator[list[Span]]:
    """Run a transformer in torch, which unlike tagging can use a GPU or bfloat16."""
    if len(runtime_of(teacher).scorers) > 1 or runtime_of(teacher).config.encoder.kind != "transformer":
        yield from teacher.tag_many(documents, threshold=_DOUBTFUL)
        return
    learner = Learner(runtime_of(teacher).scorers[0].featurizer, teacher.labels, runtime_of(teacher).config, device)
    learner.network.load_state_dict(weights_of(runtime_of(teacher).model))
    for batch in map(Batch.of, group_documents(documents)):
        found = learner.codec.decode(learner.score(batch), batch.sentences, _DOUBTFUL)
        yield from spans_by_document(batch, found, teacher.labels)


def _example(document: Document, spans: Sequence[Span], labels: Sequence[str], untaught: np.ndarray) -> Example:
    sure = [(*span.token_span, labels.index(span.label)) for span in spans if span.probability >= _SURE]
    unknown = np.tile(untaught, (len(document), 1))
    for span in spans:
        if span.probability < _SURE:
            unknown[slice(*span.token_span)] = True
    return Example(document, np.array(sure, np.int64).reshape(-1, 3), unknown if unknown.any() else None)
