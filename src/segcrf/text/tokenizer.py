"""The three tokenisers."""

from array import array
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import Any, Self

import regex

from segcrf.errors import SegcrfError, suggest
from segcrf.text.offsets import MAX_TOKENS, Offsets, check_size

TOKENIZERS = ("words", "whitespace", "chars")
_PATTERNS = {
    "words": regex.compile(r"(\p{Han}|[^\W\p{Han}]+|(?=\S)\X)"),
    "whitespace": regex.compile(r"(\S+)"),
    "chars": regex.compile(r"((?=\S)\X)"),
}


@dataclass(frozen=True)
class Tokenizer:
    """Cuts raw text into tokens."""

    name: str = "words"

    def __post_init__(self) -> None:
        if self.name not in TOKENIZERS:
            raise SegcrfError(f"Unknown tokeniser {self.name!r}. {suggest(self.name, TOKENIZERS)}")

    @classmethod
    def fit(cls, name: str, sentences: Iterable[Sequence[str]]) -> Self:
        """Make a tokeniser that splits text the way these tokens were split."""
        return cls(name)

    def offsets(self, text: str) -> Offsets:
        """Locate the tokens of a text."""
        check_size(characters=len(text))
        pieces = _PATTERNS[self.name].split(text, MAX_TOKENS + 1)
        check_size(tokens=len(pieces) // 2)
        pieces.pop()
        return array("i", list(accumulate(map(len, pieces))))

    def to_json(self) -> dict[str, Any]:
        return {"name": self.name}

    @classmethod
    def from_json(cls, settings: Mapping[str, Any]) -> Self:
        return cls(settings["name"])
