"""Fast, exact span tagging with neural semi-Markov CRFs."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from segcrf.corpus.reader import read
    from segcrf.document import Document
    from segcrf.document.spans import Span
    from segcrf.errors import SegcrfError
    from segcrf.evaluation import evaluate
    from segcrf.tagging import Tagger, load
    from segcrf.training import train

__all__ = ["Document", "SegcrfError", "Span", "Tagger", "evaluate", "load", "read", "train"]

# Names are imported on first use, so that tagging never pays for torch, nor `--help` for Numba.
_MODULES = {
    "Document": "document",
    "SegcrfError": "errors",
    "Span": "document.spans",
    "Tagger": "tagging",
    "evaluate": "evaluation",
    "load": "tagging",
    "read": "corpus.reader",
    "train": "training",
}

if not TYPE_CHECKING:  # A type checker would take any misspelt name for one of these.

    def __getattr__(name: str) -> object:
        if name not in _MODULES:
            raise AttributeError(f"module 'segcrf' has no attribute {name!r}")
        return getattr(import_module(f"segcrf.{_MODULES[name]}"), name)

    def __dir__() -> list[str]:
        return __all__
