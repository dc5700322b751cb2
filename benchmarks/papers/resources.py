"""The corpora and the outside knowledge of the runs. What has to be made is made once, in a cache folder."""

import os
from pathlib import Path
from typing import Any, NamedTuple

from benchmarks.harness import product
from benchmarks.harness.data import CORPORA, Splits, data_path, glove_path
from benchmarks.papers.plan import Corpus

CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "segcrf" / "papers"

_HELD_OUT_SENTENCES = 1000
_CLUSTERS = {"nyt": "bllip-1000.paths.gz", "rcv1": "rcv1-3200.paths.gz"}


class Gazetteer(NamedTuple):
    """How one gazetteer is made.

    Attributes:
        core: The list that is surest to hold only this kind. Its entries are dropped from the other kinds.
        others: The other raw lists. They exclude nothing: Wikipedia's organisations would take France from the places.
        filters: Labelled corpora, with their labels for this kind. None has text from CoNLL-2003.
    """

    core: str
    others: tuple[str, ...]
    filters: dict[str, tuple[str, ...]]


GAZETTEERS = {
    "LOC": Gazetteer(
        "known_country",
        ("known_place", "known_state", "WikiLocations", "WikiLocationsRedirects"),
        {"gmb.csv": ("geo", "gpe"), "uner-ewt-dev.iob2": ("LOC",)},
    ),
    "ORG": Gazetteer(
        "known_corporations",
        ("WikiOrganizations", "WikiOrganizationsRedirects"),
        {"gmb.csv": ("org",), "uner-ewt-dev.iob2": ("ORG",)},
    ),
    "PER": Gazetteer(
        "pantheon-persons", ("known_name", "known_names.big"), {"gmb.csv": ("per",), "uner-ewt-dev.iob2": ("PER",)}
    ),
    # Universal NER does not label nationalities, so there every one would be a false positive.
    "MISC": Gazetteer("known_nationalities", (), {"gmb.csv": ("gpe",)}),
}


def splits(corpus: Corpus) -> Splits:
    train, dev, test = CORPORA[corpus.name].splits(columns=corpus.columns)
    cut = len(train) - corpus.hold_out * min(_HELD_OUT_SENTENCES, len(train) // 5)
    return Splits(train[:cut], dev or train[cut:], test)


def knowledge(names: tuple[str, ...], cache: Path) -> dict[str, Any]:
    """Give the keywords of `segcrf.train` for the knowledge in an experiment's name."""
    options: dict[str, Any] = {}
    for name in names:
        if name == "emb":
            options["vectors"] = glove_path()
        elif name == "base":
            options["base"] = "english"
        elif name == "gaz":
            options["gazetteers"] = {kind: _gazetteer(kind, cache) for kind in GAZETTEERS}
        else:
            options["clusters"] = _own_clusters(cache) if name == "own" else data_path(f"clusters/{_CLUSTERS[name]}")
    return options


def _gazetteer(kind: str, cache: Path) -> Path:
    path, (core, others, filters) = cache / f"{kind}.lst", GAZETTEERS[kind]
    if not path.exists():
        product.command(
            "gazetteer",
            *map(_raw_list, (core, *others)),
            *(f"--exclude={_raw_list(other.core)}" for name, other in GAZETTEERS.items() if name != kind),
            *(f"--filter={data_path(f'formats/{name}')}" for name in filters),
            f"--labels={','.join(label for labels in filters.values() for label in labels)}",
            *["--cut-commas"] * (kind == "LOC"),
            f"--output={path}",
        )
    return path


def _raw_list(name: str) -> Path:
    return data_path(f"gazetteers/{name}.lst.gz")


def _own_clusters(cache: Path) -> Path:
    path = cache / "unlabelled-1000.paths"
    if not path.exists():
        product.command("clusters", data_path("unlabelled"), "-k", 1000, "-o", path)
    return path
