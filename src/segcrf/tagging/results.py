"""From the lattice's arrays to each document's `Span`s."""

from collections.abc import Sequence

import numpy as np

from segcrf.document import Document
from segcrf.document.spans import Span
from segcrf.features.batch import Batch
from segcrf.features.keys import Indices
from segcrf.lattice import FoundSpans
from segcrf.support.jit import compiled


def spans_by_document(batch: Batch, found: FoundSpans, labels: Sequence[str]) -> list[list[Span]]:
    texts = [document.text for document in batch.documents]
    results: list[list[Span]] = [[] for _ in texts]
    if len(found.start):
        places = _locate(found.start, found.end, batch.ranges, batch.document_bounds, batch.text_starts)
        build = tuple.__new__  # Half the cost of calling `Span`, which would be much of the time for a short text.
        for document, first, last, start, end, label, probability in zip(
            *places.tolist(), found.label.tolist(), found.probability.tolist(), strict=True
        ):
            fields = start, end, labels[label], texts[document][start:end], (first, last), probability
            results[document].append(build(Span, fields))
    return list(map(Document.from_plain, batch.documents, results))


@compiled
def _locate(starts: Indices, ends: Indices, ranges: Indices, document_bounds: Indices, text_starts: Indices) -> Indices:
    """Turn sorted token ranges into [5, spans]: the document, and the tokens and code points within it."""
    places = np.empty((5, len(starts)), np.int64)
    document = 0
    for span in range(len(starts)):
        start, end = starts[span], ends[span]
        while document_bounds[document + 1] <= start:
            document += 1
        places[0, span] = document
        places[1, span] = start - document_bounds[document]
        places[2, span] = end - document_bounds[document]
        places[3, span] = ranges[start, 0] - text_starts[document]
        places[4, span] = ranges[end - 1, 1] - text_starts[document]
    return places
