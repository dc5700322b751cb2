"""Tagging with a trained model. Nothing here imports torch."""

from segcrf.tagging.tagger import Tagger, load, runtime_of

__all__ = ["Tagger", "load", "runtime_of"]
