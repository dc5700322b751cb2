"""Tagging with a trained model. Nothing here imports torch."""

from segcrf.tagging.tagger import Tagger, load

__all__ = ["Tagger", "load"]
