"""Hiding spans in text, with a promise of how many."""

from segcrf.tagging.redaction.hiding import Redactor
from segcrf.tagging.redaction.stand_ins import STYLES

__all__ = ["STYLES", "Redactor"]
