"""A model made ready to run. The project's own code gets it with `runtime_of(tagger)`."""

from collections.abc import Iterable, Iterator
from functools import partial
from itertools import chain
from typing import Any

from segcrf.document import Document, Tokenizer
from segcrf.document.spans import Span
from segcrf.engines import open_engine
from segcrf.engines.engine import build_codec
from segcrf.features.batch import Batch
from segcrf.features.mentions import is_mentioned
from segcrf.lattice import Potentials
from segcrf.model.contents import Model
from segcrf.tagging.batching import group_documents, map_in_order
from segcrf.tagging.crossing import bar_crossings
from segcrf.tagging.results import spans_by_document


class Runtime:
    """What stands behind a `Tagger`: the tokeniser, an engine for each member, and the codec.

    Attributes:
        columns: The `--columns` of training, if given.
        lattice: The shape that its members share.
        feature_names: The token features that every token must have.
        threads: Those over which `tag_many` spreads its batches. It may be changed between calls.
    """

    def __init__(self, model: Model, threads: int) -> None:
        self.model, self.threads = model, threads
        self.labels, self.columns = model.labels, model.columns
        self.feature_names = tuple(sorted({name for member in model.members for name in member.feature_names or ()}))
        self.tokenizer = Tokenizer.from_json(model.tokenizer)
        self.lattice = model.members[0].signature.lattice
        self._codec = build_codec(model.labels, self.lattice)
        self.engines = [open_engine(member, self._codec) for member in model.members]

    @property
    def settings(self) -> dict[str, Any]:
        """Those that its first member was trained with, as `train` takes them."""
        return dict(self.model.members[0].recipe.get("settings", {}))

    def tag_batch(self, documents: list[Document], threshold: float | None = None) -> list[list[Span]]:
        batch = self._prepare(documents)
        if not len(batch.ranges):
            return [[] for _ in documents]
        found = self._codec.decode(self._score(batch), batch.sentences, threshold)
        return spans_by_document(batch, found, self.labels)

    def tag_many(self, texts: Iterable[str | Document], threshold: float | None = None) -> Iterator[list[Span]]:
        tag_batch = partial(self.tag_batch, threshold=threshold)
        return chain.from_iterable(map_in_order(tag_batch, group_documents(iter(texts)), self.threads))

    def alternatives(self, document: Document, k: int) -> list[tuple[float, list[Span]]]:
        batch = self._prepare([document])
        if not len(batch.ranges):
            return [(1.0, [])]
        readings = self._codec.alternatives(self._score(batch), batch.sentences, k)
        return [(chance, spans_by_document(batch, found, self.labels)[0]) for chance, found in readings]

    def has_seen(self, text: str) -> bool:
        """Whether a span of the training data had this text, apart from white space."""
        return is_mentioned(text, self.model.mentions)

    def knows_features(self, document: Document) -> bool:
        """Whether most of its token features occurred in the training data."""
        return any(engine.featurizer.knows_features(document) for engine in self.engines)

    def describe(self) -> dict[str, Any]:
        """What `segcrf inspect` prints."""
        members = self.model.members
        recipes = [member.recipe for member in members]
        tables = {name for member in members for name in member.tables}
        return {
            "labels": list(self.labels),
            "preset": ", ".join(sorted({recipe.get("settings", {}).get("preset", "") for recipe in recipes})),
            "encoder": ", ".join(sorted({recipe.get("encoder", "") for recipe in recipes})),
            "base": ", ".join(sorted({recipe.get("base", "none") for recipe in recipes})),
            "head": self.lattice.head,
            "tokenizer": self.tokenizer.name,
            "columns": self.columns,
            "features": list(self.feature_names),
            "knowledge": sorted(tables - {"words", "features", "subwords"}),
            "members": len(members),
            "parameters": sum(weight.size for member in members for weight in member.weights.values()),
            # An ensemble has no score of its own.
            **(recipes[0].get("summary", {}) if len(members) == 1 else {"dev_f1": None}),
        }

    def _prepare(self, documents: Iterable[Document]) -> Batch:
        return Batch.of([document.cut(self.tokenizer, keep_spans=False) for document in documents])

    def _score(self, batch: Batch) -> Potentials:
        """The mean of the members' lattices."""
        mean = self.engines[0].score(batch)
        for engine in self.engines[1:]:
            mean = Potentials(*(total + part for total, part in zip(mean, engine.score(batch), strict=True)))
        if len(self.engines) > 1:
            mean = Potentials(*(total / len(self.engines) for total in mean))
        return bar_crossings(mean, batch, self.tokenizer, self._codec) if self.tokenizer.touched else mean
