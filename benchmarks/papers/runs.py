"""Every run, the most telling first. An experiment is named `model/task/knowledge`, and a run adds its seed."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import Any, Literal, TypeAlias

from benchmarks.papers import published
from segcrf.errors import SegcrfError, suggest
from segcrf.model.config import resolve_config

SEEDS = range(1, 11)
# The first paper's first and best rows. "Best" is by its figures, so that our test scores choose nothing.
ENSEMBLES = ("grsemi/chunking/none", "grsemi/ner/none", "grsemi/chunking/emb+nyt", "grsemi/ner/emb+rcv1+gaz")
OWN_CLUSTERS = "grsemi/ner/own"
NEIGHBOURS = "grsemi/ner/emb+rcv1"

# The baselines get the token inputs of grSemi-CRF, so that only the network differs.
_GRSEMI_INPUTS = {"features": {"prefixes": [3], "suffixes": [4]}}
_NO_DROPOUT = {"embedder": {"dropout": 0.0}, "encoder": {"dropout": 0.0}}
_MODELS: dict[str, tuple[str, dict[str, Any]]] = {
    "grsemi": ("grsemi-crf", {}),
    "scalar": ("grsemi-crf", {"head": {"gates": "scalar"}}),
    "window": ("neurocrf-low-rank", _GRSEMI_INPUTS),
    "bilstm": ("neurocrf-low-rank", _GRSEMI_INPUTS | {"encoder": {"kind": "bilstm"}}),
    "low-rank": ("neurocrf-low-rank", {}),
    "full-rank": ("neurocrf-full-rank", {}),
    "low-rank-no-dropout": ("neurocrf-low-rank", _NO_DROPOUT),
    "full-rank-no-dropout": ("neurocrf-full-rank", _NO_DROPOUT),
}


@dataclass(frozen=True)
class Corpus:
    """How a run reads its task.

    Attributes:
        pos: Whether the part-of-speech column is a feature.
        hold_out: Whether the end of the training file is dev data. CoNLL-2000 has no other.
    """

    task: Literal["chunking", "ner"]
    pos: bool
    hold_out: bool


@dataclass(frozen=True)
class Training:
    """Train one model and score it."""

    name: str
    corpus: Corpus
    preset: str
    settings: Mapping[str, Any]
    knowledge: tuple[str, ...]
    seed: int

    def has_settings(self, recorded: Mapping[str, Any]) -> bool:
        """Whether a recorded config is the one that this run would have now, in every setting that it names."""
        config = resolve_config(self.preset, self.settings)
        unchosen: dict[str, Any] = {}
        if config.head.max_length == "auto":
            unchosen["head"] = {"max_length": "auto"}
        if "emb" not in self.knowledge:
            unchosen["features"] = {"vector_deviation": config.features.vector_deviation}
        if config.training.epochs != "auto":
            unchosen["training"] = {"steps": config.training.steps}
        return config.override(recorded).override(unchosen) == config


@dataclass(frozen=True)
class Ensemble:
    """Score the ensemble of some models."""

    name: str
    members: tuple[Training, ...]


@dataclass(frozen=True)
class Queries:
    """List the segments of the test set that are nearest to some phrases."""

    name: str
    members: tuple[Training]
    phrases: tuple[str, ...]


Run: TypeAlias = Training | Ensemble | Queries


def training(experiment: str, seed: int = 1) -> Training:
    model, task, knowledge = experiment.split("/")
    preset, settings = _MODELS[model]
    second_paper = "-rank" in model
    if task == "chunking":
        corpus = Corpus("chunking", pos=True, hold_out=second_paper)
        settings = settings | ({"training": {"epochs": 15}} if preset == "grsemi-crf" else {})
    else:
        corpus = Corpus("ner", pos=not second_paper, hold_out=False)
    resources = () if knowledge == "none" else tuple(knowledge.split("+"))
    return Training(f"{experiment}/{seed}", corpus, preset, settings, resources, seed)


def all_runs() -> list[Run]:
    runs: list[Run] = [training(name) for name in (*ENSEMBLES, *published.NEUROCRF, OWN_CLUSTERS)]
    runs += [training(name, seed) for seed in SEEDS for name in published.NEUROCRF]
    for name in ENSEMBLES:
        members = tuple(training(name, seed) for seed in SEEDS)
        runs += [*members, Ensemble(f"{name}/ensemble", members)]
    runs += [training(name, seed) for seed in SEEDS[:3] for name in published.WITHOUT_DROPOUT]
    runs += [training(NEIGHBOURS), Queries(f"{NEIGHBOURS}/neighbours", (training(NEIGHBOURS),), published.QUERIES)]
    runs += [training(name) for name in (*published.BASELINES, *published.GRSEMI, *published.SCALAR_GATES)]
    return list({run.name: run for run in runs}.values())


def select(runs: Sequence[Run], patterns: Sequence[str]) -> list[Run]:
    """Pick the runs whose names match shell patterns, in the order of the patterns."""
    chosen: dict[str, Run] = {}
    for pattern in patterns:
        matching = {run.name: run for run in runs if fnmatchcase(run.name, pattern)}
        if not matching:
            raise SegcrfError(f"No run is named {pattern!r}. {suggest(pattern, (run.name for run in runs))}")
        chosen |= matching
    return list(chosen.values())
