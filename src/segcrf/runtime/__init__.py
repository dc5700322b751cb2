"""Tagging with a trained model, on ONNX Runtime and the compiled lattice. Nothing here imports torch."""

from segcrf.runtime.tagger import Tagger, load

__all__ = ["Tagger", "load"]
