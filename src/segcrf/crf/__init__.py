"""Exact CRF layers for PyTorch: a distribution over segmentations, and a layer that takes and gives spans."""

from segcrf.crf.lattice import Lattice, Segment
from segcrf.crf.pooling import pool_words
from segcrf.crf.span_crf import SpanCRF

__all__ = ["Lattice", "Segment", "SpanCRF", "pool_words"]
