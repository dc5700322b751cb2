from .corpus.collecting import read
from .document import Document
from .document.spans import Span
from .errors import SegcrfError
from .evaluation import evaluate
from .tagging import Tagger, load
from .tagging.calibrating import calibrate
from .tagging.suggestions import Suggestion, suggest
from .training import audit, pretrain, train

__all__ = [
    "Document",
    "SegcrfError",
    "Span",
    "Suggestion",
    "Tagger",
    "audit",
    "calibrate",
    "evaluate",
    "load",
    "pretrain",
    "read",
    "suggest",
    "train",
]
