from .corpus.collecting import read
from .document import Document
from .document.spans import Span
from .errors import SegcrfError
from .evaluation import evaluate
from .tagging import Tagger, load
from .training import pretrain, train

__all__ = ["Document", "SegcrfError", "Span", "Tagger", "evaluate", "load", "pretrain", "read", "train"]
