"""Fast, exact span tagging with neural semi-Markov CRFs."""

import lazy_loader

from segcrf.support import moved as _moved

_moved.register()

# Names are imported on first use, so that tagging never pays for torch, nor `--help` for Numba. Type checkers read them
# in __init__.pyi. `attach_stub` would too, but not from a zip file, which is how Spark ships a package to its workers.
__getattr__, __dir__, __all__ = lazy_loader.attach(
    __name__,
    submod_attrs={
        "corpus.collecting": ["read"],
        "document": ["Document"],
        "document.spans": ["Span"],
        "errors": ["SegcrfError"],
        "evaluation": ["evaluate"],
        "tagging": ["Tagger", "load"],
        "tagging.calibrating": ["calibrate"],
        "tagging.suggestions": ["Suggestion", "suggest"],
        "training": ["audit", "pretrain", "train"],
    },
)
