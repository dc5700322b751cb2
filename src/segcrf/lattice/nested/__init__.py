"""Sets of spans that nest, in O(T(L²K + LK²)) more than the flat lattice, for K labels."""

from segcrf.lattice.nested.codec import NestedCodec

__all__ = ["NestedCodec"]
