"""A text with its tokens and labelled spans, the tag schemes that spell those, and the tokenisers."""

from segcrf.document.document import Document
from segcrf.document.offsets import MAX_TOKENS, Offsets
from segcrf.document.tokenizer import TOKENIZERS, Tokenizer

__all__ = ["MAX_TOKENS", "TOKENIZERS", "Document", "Offsets", "Tokenizer"]
