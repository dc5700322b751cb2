"""The corpora and the outside knowledge of the runs. What has to be made is made once, in a cache folder."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import segcrf
from benchmarks.papers.runs import Corpus
from segcrf import Document, SegcrfError
from segcrf.document import Tokenizer
from segcrf.features.knowledge.brown import induce_clusters
from segcrf.features.knowledge.cleaning import clean_gazetteer
from segcrf.features.knowledge.clusters import write_clusters
from segcrf.features.knowledge.gazetteers import write_gazetteer
from segcrf.records.unlabelled import read_sentences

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


class Splits(NamedTuple):
    train: list[Document]
    dev: list[Document]
    test: list[Document]


@dataclass(frozen=True)
class Resources:
    data: Path
    cache: Path
    glove: Path | None

    def splits(self, corpus: Corpus) -> Splits:
        pos = "pos" if corpus.pos else "_"
        if corpus.task == "ner":
            files = (self.data / "conll2003" / f"eng.{split}" for split in ("train", "testa", "testb"))
            return Splits(*(list(segcrf.read(file, columns=f"token,{pos},_,tag")) for file in files))
        files = (self.data / "conll2000" / f"{split}.txt" for split in ("train", "test"))
        train, test = (list(segcrf.read(file, columns=f"token,{pos},tag")) for file in files)
        cut = len(train) - corpus.hold_out * min(_HELD_OUT_SENTENCES, len(train) // 5)
        return Splits(train[:cut], train[cut:], test)

    def knowledge(self, names: tuple[str, ...]) -> dict[str, Any]:
        """Give the keywords of `segcrf.train` for the knowledge in a run's name."""
        self.cache.mkdir(parents=True, exist_ok=True)
        options: dict[str, Any] = {}
        for name in names:
            if name == "emb":
                if self.glove is None:
                    raise SegcrfError("This run needs glove.6B.50d.txt. Give --glove, or set SEGCRF_GLOVE.")
                options["vectors"] = self.glove
            elif name == "gaz":
                options["gazetteers"] = {kind: self._gazetteer(kind) for kind in GAZETTEERS}
            else:
                options["clusters"] = (
                    self._own_clusters() if name == "own" else self.data / "clusters" / _CLUSTERS[name]
                )
        return options

    def _gazetteer(self, kind: str) -> Path:
        path, (core, others, filters) = self.cache / f"{kind}.lst", GAZETTEERS[kind]
        if not path.exists():
            entries = clean_gazetteer(
                map(self._raw_list, (core, *others)),
                (self._raw_list(other.core) for name, other in GAZETTEERS.items() if name != kind),
                [document for name in filters for document in segcrf.read(self.data / "formats" / name)],
                [label for labels in filters.values() for label in labels],
                cut_commas=kind == "LOC",
            )
            write_gazetteer(entries, path)
        return path

    def _raw_list(self, name: str) -> Path:
        return self.data / "gazetteers" / f"{name}.lst.gz"

    def _own_clusters(self) -> Path:
        path = self.cache / "unlabelled-1000.paths"
        if not path.exists():
            sentences = read_sentences([self.data / "unlabelled"], Tokenizer("whitespace"))
            write_clusters(induce_clusters(sentences, 1000), path)
        return path
