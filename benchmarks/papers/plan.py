"""Every step, the most telling first. An experiment is named `model/task/knowledge`, and a step adds its seed."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import Any, TypeAlias

from benchmarks.harness import Record, Results, product
from benchmarks.papers import published
from segcrf.errors import SegcrfError, suggest

SEEDS = range(1, 11)
FEW_SEEDS = SEEDS[:3]
# The first paper's first and best rows. "Best" is by its figures, so that our test scores choose nothing.
ENSEMBLES = ("grsemi/chunking/none", "grsemi/ner/none", "grsemi/chunking/emb+nyt", "grsemi/ner/emb+rcv1+gaz")
# The papers' best rows, with the base `english` in place of GloVe's vectors.
WITH_BASE = {name.replace("emb", "base"): name for name in (*ENSEMBLES[2:], *published.NEUROCRF)}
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
        name: A key of `CORPORA`.
        columns: As `--columns` takes them. The part of speech is a feature if it is named.
        hold_out: Whether the end of the training file is dev data. CoNLL-2000 has no other.
    """

    name: str
    columns: str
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
        """Whether a recorded config is the one that this step would have now, in every setting that both name."""
        now = _flat(product.preset_settings(self.preset, self.settings, with_base="base" in self.knowledge))
        then = _flat(recorded)
        unused = {
            "head.max_length": now.get("head.max_length") == "auto",
            "features.vector_deviation": "emb" not in self.knowledge,
            "training.steps": now["training.epochs"] != "auto",
        }
        return all(now[name] == then[name] for name in now.keys() & then.keys() if not unused.get(name))


def _flat(config: Mapping[str, Any]) -> dict[str, Any]:
    sections = {name: value if isinstance(value, dict) else {"": value} for name, value in config.items()}
    return {f"{section}.{name}": value for section, values in sections.items() for name, value in values.items()}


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


Step: TypeAlias = Training | Ensemble | Queries
Records: TypeAlias = dict[str, Record]


def training(experiment: str, seed: int = 1) -> Training:
    model, task, knowledge = experiment.split("/")
    preset, settings = _MODELS[model]
    second_paper = "-rank" in model
    resources = () if knowledge == "none" else tuple(knowledge.split("+"))
    if task == "chunking":
        corpus = Corpus("conll2000", "token,pos,tag", hold_out=second_paper)
        if preset == "grsemi-crf" and "base" not in resources:
            settings = settings | {"training": {"epochs": 15}}
    else:
        corpus = Corpus("conll2003", "token,_,_,tag" if second_paper else "token,pos,_,tag", hold_out=False)
    return Training(f"{experiment}/{seed}", corpus, preset, settings, resources, seed)


def all_steps() -> list[Step]:
    steps: list[Step] = [training(name) for name in (*ENSEMBLES, *published.NEUROCRF, OWN_CLUSTERS)]
    steps += [training(name, seed) for seed in SEEDS for name in published.NEUROCRF]
    for name in ENSEMBLES:
        members = tuple(training(name, seed) for seed in SEEDS)
        steps += [*members, Ensemble(f"{name}/ensemble", members)]
    steps += [training(name, seed) for seed in FEW_SEEDS for name in published.WITHOUT_DROPOUT]
    steps += [training(NEIGHBOURS), Queries(f"{NEIGHBOURS}/neighbours", (training(NEIGHBOURS),), published.QUERIES)]
    steps += [training(name) for name in (*published.BASELINES, *published.GRSEMI, *published.SCALAR_GATES)]
    for name, original in WITH_BASE.items():
        members = tuple(training(name, seed) for seed in FEW_SEEDS)
        steps += [*members, *[Ensemble(f"{name}/ensemble", members)] * (original in ENSEMBLES)]
    return list({step.name: step for step in steps}.values())


def select(steps: Sequence[Step], patterns: Sequence[str]) -> list[Step]:
    """Pick the steps whose names match shell patterns, in the order of the patterns."""
    chosen: dict[str, Step] = {}
    for pattern in patterns:
        matching = {step.name: step for step in steps if fnmatchcase(step.name, pattern)}
        if not matching:
            raise SegcrfError(f"No run is named {pattern!r}. {suggest(pattern, (step.name for step in steps))}")
        chosen |= matching
    return list(chosen.values())


def by_name(results: Results) -> Records:
    return {record["name"]: record for record in results.runs("papers", by=("name",))}


def scores(records: Records, experiment: str, metric: str = "f1", split: str = "test") -> list[float]:
    """List one score for each seed of an experiment that has been run."""
    seeds = (record for name, record in records.items() if name.rpartition("/")[0] == experiment and "seed" in record)
    return [record[split][metric] for record in seeds]


def outdated(records: Records) -> list[str]:
    finished = (step for step in all_steps() if isinstance(step, Training) and step.name in records)
    return [step.name for step in finished if not step.has_settings(records[step.name]["config"])]
