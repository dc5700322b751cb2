"""Keeping stored pickles readable. A pickle names a class by its module, so one that moves needs a row here."""

import sys
from functools import partial
from importlib import import_module
from types import ModuleType

# From each name that a release may have pickled to the module that has it now.
MOVED = {
    "segcrf.checks._FrozenFeatures": "segcrf.document.checks",
    "segcrf.kernels.codec.LabelCodec": "segcrf.lattice.codec",
    "segcrf.nn.heads.FullRankHead": "segcrf.network.heads.full_rank",
    "segcrf.nn.heads.LowRankHead": "segcrf.network.heads.low_rank",
    "segcrf.nn.heads.PyramidHead": "segcrf.network.heads.pyramid",
    "segcrf.nn.pyramid.Pyramid": "segcrf.network.heads.pyramid",
    "segcrf.runtime.tagger.from_bytes": "segcrf.tagging.tagger",
    "segcrf.scoring.counts.Counts": "segcrf.evaluation.counts",
    "segcrf.scoring.counts.Scores": "segcrf.evaluation.counts",
    "segcrf.spans.Span": "segcrf.document.spans",
}


def register() -> None:
    """Put an empty module in the place of each that has gone. It imports nothing until a pickle asks it for a name."""
    for path in MOVED:
        while (path := path.rpartition(".")[0]) != "segcrf":
            sys.modules[path] = module = ModuleType(path)
            vars(module)["__getattr__"] = partial(_find, path)


def _find(module: str, name: str) -> object:
    if f"{module}.{name}" not in MOVED:
        raise AttributeError(f"module {module!r} has no attribute {name!r}")
    return getattr(import_module(MOVED[f"{module}.{name}"]), name)
