"""Exact inference on semi-Markov lattices, over NumPy arrays, in O(T(LC + C²)). A chain is the case L = 1."""

from segcrf.kernels.codec import FoundSpans, LabelCodec
from segcrf.kernels.potentials import Potentials

__all__ = ["FoundSpans", "LabelCodec", "Potentials"]
