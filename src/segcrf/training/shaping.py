"""Suiting the head to the spans of the training data."""

import logging
from collections.abc import Sequence

from segcrf.document import Document
from segcrf.document.nesting import is_flat
from segcrf.document.spans import LabelledRange
from segcrf.errors import SegcrfError
from segcrf.lattice.nested.conditions import count_lost
from segcrf.network.heads import HeadConfig
from segcrf.network.heads.two_ends import SPARED_SHARE, TwoEndsConfig
from segcrf.training.config import Config, load_preset

logger = logging.getLogger(__name__)


def fit_head(config: Config, documents: Sequence[Document]) -> Config:
    """Take a head for nested spans if there are any, settle its L, and tell of spans that it rules out."""
    spans, head = [document.ranges for document in documents], config.head
    if not head.nested and not all(map(is_flat, spans)):
        if head.kind not in ("low-rank", load_preset(config.preset).head.kind):
            raise SegcrfError(
                f"The {head.kind} head cannot learn nested spans. Leave out head.kind, or add --overlaps longest."
            )
        logger.info("Some spans lie inside others, so the head is two-ends. For a flat model, add --overlaps longest.")
        head = TwoEndsConfig()
    head = head.fitted(spans)
    _tell_of_lost(head, spans)
    return config.model_copy(update={"head": head})


def _tell_of_lost(head: HeadConfig, documents: Sequence[Sequence[LabelledRange]]) -> None:
    length, total = head.segment_length, sum(map(len, documents))
    if head.nested and (lost := count_lost(documents, length)):
        logger.log(
            logging.WARNING if lost > SPARED_SHARE * total else logging.INFO,
            "%d of %d training spans lie in a span of over %d tokens, at a place where this model cannot find them. "
            'To hold more, set head.kind = "two-ends" and a greater head.max_length.',
            *(lost, total, length),
        )
    if not head.long_spans and (lost := sum(end - start > length for spans in documents for start, end, _ in spans)):
        logger.warning(
            "%d of %d training spans are longer than %d tokens, and this model can neither learn nor find them. "
            "A new model with head.long_spans = true has no such limit.",
            *(lost, total, length),
        )
