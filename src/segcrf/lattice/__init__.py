"""Exact inference on semi-Markov lattices, over NumPy arrays, in O(T(LC + C²)). A chain is the case L = 1."""

from segcrf.lattice.codec import FoundSpans, LabelCodec
from segcrf.lattice.nested import NestedCodec
from segcrf.lattice.potentials import Potentials

__all__ = ["FoundSpans", "LabelCodec", "NestedCodec", "Potentials"]
