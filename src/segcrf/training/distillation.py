"""More examples: unlabelled text, labelled by a teacher where that is sure."""

import logging
from collections.abc import Sequence

import numpy as np

from segcrf.document import Document
from segcrf.document.spans import Span
from segcrf.errors import SegcrfError
from segcrf.training.examples import Example, cut_down
from segcrf.training.progress import progress_bar
from segcrf.training.teachers import Teacher

logger = logging.getLogger(__name__)

# A span above the first is taught. The tokens of one between the two are unknown. Everything else is outside.
_SURE, _DOUBTFUL = 0.8, 0.1


def teach(teacher: Teacher, documents: Sequence[Document], labels: Sequence[str], limit: int) -> list[Example]:
    """Label the documents, cut down to about `limit` tokens, with the student's `labels`."""
    if set(labels).isdisjoint(teacher.labels):
        raise SegcrfError(
            f"The teacher's labels ({', '.join(teacher.labels)}) and the data's ({', '.join(labels)}) have none in "
            "common. Train the teacher on the same labels."
        )
    parts = [part for document in documents for part in cut_down(document, limit) if len(part)]
    untaught = np.array([label not in teacher.exhaustive_labels for label in labels])
    examples = []
    with progress_bar() as show:
        for part, spans in zip(parts, teacher.spans(parts, _DOUBTFUL), strict=True):
            examples.append(_example(part, [span for span in spans if span.label in labels], labels, untaught))
            show("Labelling", len(examples) / len(parts))
    counts = sum(map(len, parts)), sum(len(example.spans) for example in examples)
    logger.info("In %s unlabelled tokens, the teacher is sure of %s spans.", *(f"{count:,}" for count in counts))
    if not counts[1]:
        logger.warning("That teaches only what is not a span. Check the teacher, and that the text is like its own.")
    return examples


def _example(document: Document, spans: Sequence[Span], labels: Sequence[str], untaught: np.ndarray) -> Example:
    sure = [(*span.token_span, labels.index(span.label)) for span in spans if span.probability >= _SURE]
    unknown = np.tile(untaught, (len(document), 1))
    for span in spans:
        if span.probability < _SURE:
            unknown[slice(*span.token_span)] = True
    return Example(document, np.array(sure, np.int64).reshape(-1, 3), unknown if unknown.any() else None)
