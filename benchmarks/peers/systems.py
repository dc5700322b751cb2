"""The systems that are compared."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from types import ModuleType

from benchmarks.harness import product
from benchmarks.harness.data import CORPORA, data_path, glove_path

TIMED_CORPUS = "conll2003"


@dataclass(frozen=True)
class System:
    """One of segcrf's presets, or a peer.

    A peer is a module of this name with `train(corpus, seed, model)`, and `load(model)`, which gives a function from
    sentences of tokens to their tags. It is imported only in the process that measures it.

    Attributes:
        preset: None for a peer.
        options: Gives more arguments for `segcrf train`.
        corpora: Those that it is scored on.
        seeds: How many times it is trained on each.
        times_training: Whether its training is timed, which holds an idle machine for as long.
        slow: Whether its one pass over the test set takes longer than all the others' together.
        is_headline: Whether the README and the chart show it.
    """

    name: str
    title: str
    preset: str | None = None
    base: str = "auto"
    options: Callable[[], Sequence[str | Path]] = tuple
    teacher: "System | None" = None
    corpora: tuple[str, ...] = (TIMED_CORPUS,)
    seeds: int = 1
    times_training: bool = False
    slow: bool = False
    is_headline: bool = True

    @property
    def peer(self) -> ModuleType:
        return import_module(f"benchmarks.peers.{self.name}")

    @property
    def fingerprint(self) -> str | None:
        """A hash of its preset's settings, its base and its teacher's. Its runs are done again when that changes."""
        base = product.base_fingerprint(self.preset) if self.preset and self.base == "auto" else ""
        return self.preset and product.fingerprint(self.preset, self.teacher.fingerprint if self.teacher else "", base)


def _news() -> list[str | Path]:
    return ["--unlabelled", *(data_path(f"unlabelled/{name}.txt.gz") for name in ("bbc2005", "ag2004"))]


def _news_and_knowledge() -> list[str | Path]:
    return [*_news(), "--vectors", glove_path(), "--clusters", data_path("clusters/rcv1-3200.paths.gz")]


CRFSUITE = System("crfsuite", "CRFsuite", corpora=tuple(CORPORA), times_training=True)
FAST, DEFAULT = (
    System(preset, f"`{preset}`", preset, corpora=tuple(CORPORA), seeds=3, times_training=True)
    for preset in ("fast", "default")
)
FAST_ALONE, DEFAULT_ALONE = (
    System(f"{preset}-no-base", f"`{preset}`, no base", preset, base="none", is_headline=False)
    for preset in ("fast", "default")
)
_PAPERS = (
    System(name, f"`{name}`", name, is_headline=False)
    for name in ("grsemi-crf", "neurocrf-low-rank", "neurocrf-full-rank")
)
_TRANSFORMER = System("transformer", "`transformer`", "transformer", corpora=(TIMED_CORPUS, "wnut17"), slow=True)
_STUDENTS = (
    System("distilled", "`fast`, distilled", "fast", base="none", options=_news_and_knowledge, teacher=_TRANSFORMER),
    System("default-distilled", "`default`, distilled", "default", options=_news, teacher=_TRANSFORMER),
)
_SPACY = System("spacy_ner", "spaCy", corpora=tuple(CORPORA))
_BERT = System("bert", "BERT", slow=True)

_ALL = CRFSUITE, FAST, DEFAULT, FAST_ALONE, DEFAULT_ALONE, *_STUDENTS, _TRANSFORMER, *_PAPERS, _SPACY, _BERT
SYSTEMS = {each.name: each for each in _ALL}
