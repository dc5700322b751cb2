"""What `inspect` says of a corpus."""

from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import chain, pairwise
from math import log2
from typing import Any

from segcrf.corpus.doubts import find_conflicts, group_by_text
from segcrf.document import Document, Tokenizer
from segcrf.document.nesting import outermost
from segcrf.document.schemes import tags_from_spans
from segcrf.formats import Record
from segcrf.formats.report import Report

RARE = 10
"""A label with fewer spans than this can hardly be learnt or scored."""


def summarize(records: Sequence[Record], report: Report, tokenizer: Tokenizer) -> dict[str, Any]:
    """Count a corpus, as plain JSON values. Raw text is cut as training would cut it."""
    documents = [record.document.cut(tokenizer, keep_spans=True) for record in records]
    ranges = [span for document in documents for span in document.ranges]
    outer = [outermost(document.ranges) for document in documents]
    tags = (tags_from_spans(own, len(document), "bioes") for document, own in zip(documents, outer, strict=True))
    labels = Counter(label for _, _, label in ranges)
    lengths = Counter(end - start for start, end, _ in ranges)
    return {
        "formats": list(report.formats),
        "documents": len(documents),
        "sentences": sum(len(document.sentence_starts) for document in documents),
        "tokens": sum(map(len, documents)),
        "spans": len(ranges),
        "inner_spans": len(ranges) - sum(map(len, outer)),
        "labels": dict(labels.most_common()),
        "rare_labels": sorted(label for label, count in labels.items() if count < RARE),
        "span_lengths": dict(sorted(lengths.items())),
        "features": sorted({name for document in documents for row in document.features or () for name in row}),
        "documents_without_spans": sum(not document.ranges for document in documents),
        "partly_labelled_documents": sum(document.annotated_labels is not None for document in documents),
        "spans_cutting_tokens": sum(count_cutting_spans(record.document, tokenizer) for record in records),
        "duplicates": len(records) - len(group_by_text(records)),
        "conflicts": [list(map(str, places)) for places in find_conflicts(records)],
        "repairs": {repair.key: count for repair, count in report.repairs.items() if repair.key},
        **label_information(chain.from_iterable(tags)),
    }


def count_cutting_spans(document: Document, tokenizer: Tokenizer) -> int:
    """Count the spans of raw text that start or end inside a token, and so cannot be predicted exactly."""
    if document.has_tokens or not document.marks:
        return 0
    edges = set(document.cut(tokenizer, keep_spans=False).offsets)
    return sum(start not in edges or end not in edges for start, end, _ in document.marks)


def label_information(tags: Iterable[str]) -> dict[str, float]:
    """Measure, in bits, what one tag tells of the next: I(next; last) = H(next) - H(next | last)."""
    pairs = Counter(pairwise(tags))
    last, following = Counter[str](), Counter[str]()
    for (before, after), count in pairs.items():
        last[before] += count
        following[after] += count
    entropy = _entropy(following.values())
    conditional = max(0.0, _entropy(pairs.values()) - _entropy(last.values()))
    return {
        "label_entropy": entropy,
        "conditional_entropy": conditional,
        "mutual_information": max(0.0, entropy - conditional),
    }


def _entropy(counts: Iterable[int]) -> float:
    counts = list(counts)
    total = sum(counts)
    return sum((count / total * log2(total / count) for count in counts), 0.0)
