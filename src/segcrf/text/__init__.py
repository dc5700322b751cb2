"""Cutting raw text into tokens that keep their character offsets."""

from segcrf.text.offsets import MAX_TOKENS, Offsets
from segcrf.text.tokenizer import TOKENIZERS, Tokenizer

__all__ = ["MAX_TOKENS", "TOKENIZERS", "Offsets", "Tokenizer"]
