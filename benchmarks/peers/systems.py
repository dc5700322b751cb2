"""The systems that are compared."""

from dataclasses import dataclass
from hashlib import sha256
from importlib import import_module
from pathlib import Path
from types import ModuleType

from benchmarks.corpora import CORPORA, DATA, GLOVE
from segcrf.model.config import resolve_config

TIMED_CORPUS = "conll2003"


@dataclass(frozen=True)
class System:
    """One of segcrf's presets, or a peer.

    A peer is a module of this name with `train(corpus, seed, model)`, and `load(model)`, which gives a function from
    sentences of tokens to their tags. It is imported only in the process that measures it.

    Attributes:
        preset: None for a peer.
        options: More arguments for `segcrf train`.
        corpora: Those that it is scored on.
        seeds: How many times it is trained on each.
        times_training: Whether its training is timed, which holds an idle machine for as long.
        slow: Whether its one pass over the test set takes longer than all the others' together.
    """

    name: str
    title: str
    preset: str | None = None
    options: tuple[str | Path, ...] = ()
    teacher: "System | None" = None
    corpora: tuple[str, ...] = (TIMED_CORPUS,)
    seeds: int = 1
    times_training: bool = False
    slow: bool = False

    @property
    def peer(self) -> ModuleType:
        return import_module(f"benchmarks.peers.{self.name}")

    @property
    def fingerprint(self) -> str | None:
        """A hash of its preset's settings and its teacher's. A recorded result counts only while that is unchanged."""
        if self.preset is None:
            return None
        settings = resolve_config(self.preset, None).to_toml()
        if self.teacher:
            settings += str(self.teacher.fingerprint)
        return sha256(settings.encode()).hexdigest()[:8]


CRFSUITE = System("crfsuite", "CRFsuite", corpora=tuple(CORPORA), times_training=True)
FAST, DEFAULT = (
    System(preset, f"`{preset}`", preset, corpora=tuple(CORPORA), seeds=3, times_training=True)
    for preset in ("fast", "default")
)
_PAPERS = (System(name, f"`{name}`", name) for name in ("grsemi-crf", "neurocrf-low-rank", "neurocrf-full-rank"))
_TRANSFORMER = System("transformer", "`transformer`", "transformer", corpora=(TIMED_CORPUS, "wnut17"), slow=True)
_STUDENT = System(
    "distilled",
    "`fast`, distilled",
    "fast",
    (
        *("--unlabelled", DATA / "unlabelled/bbc2005.txt.gz", "--unlabelled", DATA / "unlabelled/ag2004.txt.gz"),
        *("--vectors", GLOVE, "--clusters", DATA / "clusters/rcv1-3200.paths.gz"),
    ),
    _TRANSFORMER,
)
_SPACY = System("spacy_ner", "spaCy", corpora=tuple(CORPORA))
_BERT = System("bert", "BERT", slow=True)

SYSTEMS = {each.name: each for each in (CRFSUITE, FAST, DEFAULT, _STUDENT, _TRANSFORMER, *_PAPERS, _SPACY, _BERT)}
