"""A model made ready to run. The project's own code gets it with `runtime_of(tagger)`."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict
from functools import partial
from itertools import chain
from typing import Any

import numpy as np

from segcrf.document import Document, Tokenizer
from segcrf.document.cutting import cut_all
from segcrf.document.spans import Span, Threshold
from segcrf.engines import check_device, open_engine
from segcrf.engines.engine import build_codec
from segcrf.errors import SegcrfError, suggest
from segcrf.features.batch import Batch
from segcrf.features.mentions import is_mentioned
from segcrf.lattice import FoundSpans, LabelCodec, Potentials
from segcrf.model.contents import Adjustment, Model
from segcrf.model.signature import LatticeShape
from segcrf.tagging.batching import group_documents, map_in_order
from segcrf.tagging.crossing import bar_crossings
from segcrf.tagging.results import spans_by_document
from segcrf.tagging.rules import Matcher
from segcrf.tagging.thresholds import decode_by_label, figures_of

# Without a network, the lattice has the one state O.
_NO_HEAD = LatticeShape("none", segment_length=1, long_spans=True, varying_transitions=False, nodes=False)
# In one document. Each takes about 25 bytes.
_NESTED_SCORES = 150_000_000


class Runtime:
    """What stands behind a `Tagger`: the tokeniser, an engine for each member, the codec and the rules.

    Tagging is `batch`, `score` and `decode`, in turn.

    Attributes:
        labels: The network's, which are the codec's, and then any others of the rules.
        has_network: False for a model of rules alone.
        columns: The `--columns` of training, if given.
        lattice: The shape that its members share.
        feature_names: The token features that every token must have.
        threads: Those over which `tag_many` spreads its batches. It may be changed between calls.
        device: Where its graphs run.
    """

    def __init__(self, model: Model, threads: int, device: str = "cpu") -> None:
        check_device(device, model.members)
        self.model, self.threads, self.device = model, threads, device
        self.labels = tuple(dict.fromkeys([*model.labels, *(rule.label for rule in model.rules)]))
        self.columns, self.has_network = model.columns, bool(model.members)
        self.feature_names = tuple(sorted({name for member in model.members for name in member.feature_names or ()}))
        self.tokenizer = Tokenizer.from_json(model.tokenizer)
        self.lattice = model.members[0].signature.lattice if model.members else _NO_HEAD
        self.codec = build_codec(model.labels, self.lattice)
        self.engines = [open_engine(member, self.codec, device) for member in model.members]
        self._matcher = Matcher(model.rules, self.labels, self.tokenizer) if model.rules else None

    @property
    def settings(self) -> dict[str, Any]:
        """Those that its first member was trained with, as `train` takes them."""
        return dict(self.model.members[0].recipe.get("settings", {})) if self.has_network else {}

    def cut(self, documents: Sequence[Document]) -> list[Document]:
        """Settle the tokens that results will count. The documents share one time limit for each pattern."""
        if self._matcher:
            return self._matcher.cut(documents)
        return cut_all(documents, self.tokenizer)

    def batch(self, documents: Sequence[Document]) -> Batch:
        """Cut the documents, lay them end to end, and find the rules' matches."""
        batch = self._matcher.batch(documents) if self._matcher else Batch.of(self.cut(documents))
        if self.lattice.nested:
            longest, limit = (
                np.diff(batch.document_bounds).max(initial=0),
                _NESTED_SCORES // self.codec.allowed_segments.size,
            )
            if longest > limit:
                raise SegcrfError(
                    f"A document has {longest:,} tokens, and this nested model takes up to {limit:,}. Split it up."
                )
        return batch

    def score(self, batch: Batch) -> Potentials:
        """The lattice over the batch's `sentences`, given its matches. The batch must have tokens."""
        return self.constrain(batch, adjust(self.mean_lattice(batch), self.model.adjustment, self.codec))

    def constrain(self, batch: Batch, lattice: Potentials) -> Potentials:
        """Hold a network's lattice to the batch's layout and matches."""
        if self.tokenizer.touched:
            lattice = bar_crossings(lattice, batch, self.tokenizer, self.codec)
        if len(batch.matches):
            lattice = self.codec.fix(lattice, batch.sentences, batch.matches)
        return lattice

    def decode(self, batch: Batch, lattice: Potentials, threshold: Threshold = None) -> list[list[Span]]:
        """Find each document's spans in the lattice that `score` gave."""
        if threshold is None or not isinstance(threshold, Mapping):
            return self._spans(batch, self.codec.decode(lattice, batch.sentences, threshold))
        decode = partial(self.codec.decode, lattice, batch.sentences)
        return self._spans(batch, decode_by_label(decode, self.codec, threshold))

    def check_threshold(self, threshold: Threshold) -> None:
        if threshold is not None and figures_of(threshold) and isinstance(threshold, Mapping):
            self.known(list(threshold))

    def tag_batch(self, documents: list[Document], threshold: Threshold = None) -> list[list[Span]]:
        batch = self.batch(documents)
        return self.decode(batch, self.score(batch), threshold) if len(batch.ranges) else [[] for _ in documents]

    def tag_many(self, texts: Iterable[str | Document], threshold: Threshold = None) -> Iterator[list[Span]]:
        tag_batch = partial(self.tag_batch, threshold=threshold)
        return chain.from_iterable(map_in_order(tag_batch, group_documents(iter(texts)), self.threads))

    def alternatives(self, document: Document, k: int) -> list[tuple[float, list[Span]]]:
        batch = self.batch([document])
        if not len(batch.ranges):
            return [(1.0, [])]
        readings = self.codec.alternatives(self.score(batch), batch.sentences, k)
        return [(chance, self._spans(batch, found)[0]) for chance, found in readings]

    def known(self, labels: Sequence[str]) -> tuple[str, ...]:
        """Refuse a label that it lacks, and drop any that is repeated."""
        for label in labels:
            if label not in self.labels:
                raise SegcrfError(f"The model has no label {label!r}. {suggest(label, self.labels)}")
        return tuple(dict.fromkeys(labels))

    def has_seen(self, text: str) -> bool:
        """Whether a span of the training data had this text, apart from white space."""
        return is_mentioned(text, self.model.mentions)

    def knows_features(self, document: Document) -> bool:
        """Whether most of its token features occurred in the training data."""
        return any(engine.featurizer.knows_features(document) for engine in self.engines)

    def describe(self) -> dict[str, Any]:
        """What `segcrf inspect` prints."""
        members, rules = self.model.members, self._count_rules()
        if not members:
            return {"labels": list(self.labels), "tokenizer": self.tokenizer.name, "members": 0, "rules": rules}
        recipes = [member.recipe for member in members]
        tables = {name for member in members for name in member.tables}
        return {
            "labels": list(self.labels),
            "preset": ", ".join(sorted({recipe.get("settings", {}).get("preset", "") for recipe in recipes})),
            "encoder": ", ".join(sorted({recipe.get("encoder", "") for recipe in recipes})),
            "base": ", ".join(sorted({recipe.get("base", "none") for recipe in recipes})),
            "head": self.lattice.head,
            **({"nested": True} if self.lattice.nested else {}),
            "tokenizer": self.tokenizer.name,
            "columns": self.columns,
            "features": list(self.feature_names),
            "knowledge": sorted(tables - {"words", "features", "subwords"}),
            "members": len(members),
            "parameters": sum(weight.size for member in members for weight in member.weights.values()),
            # An ensemble has no score of its own.
            **(recipes[0].get("summary", {}) if len(members) == 1 else {"dev_f1": None}),
            **({"rules": rules} if rules else {}),
            **({"calibrated": True} if self.model.adjustment else {}),
            **({"promise": asdict(promise)} if (promise := self.model.promise) else {}),
        }

    def _count_rules(self) -> dict[str, dict[str, int]]:
        counts = {rule.label: {"terms": 0, "patterns": 0} for rule in self.model.rules}
        for rule in self.model.rules:
            counts[rule.label]["terms"] += len(rule.terms)
            counts[rule.label]["patterns"] += len(rule.patterns)
        return counts

    def mean_lattice(self, batch: Batch) -> Potentials:
        """Its networks' own, before any adjustment or constraint."""
        if not self.engines:
            shapes = (len(batch.ranges), 1, 1), (1, 1, 1), (1, 1), (1, 1)
            return Potentials(*(np.zeros(shape, np.float32) for shape in shapes))
        mean = self.engines[0].score(batch)
        for engine in self.engines[1:]:
            mean = Potentials(*(total + part for total, part in zip(mean, engine.score(batch), strict=True)))
        return Potentials(*(total / len(self.engines) for total in mean)) if len(self.engines) > 1 else mean

    def _spans(self, batch: Batch, found: FoundSpans) -> list[list[Span]]:
        return spans_by_document(batch, self.codec.including(found, batch.matches), self.labels)


def adjust(lattice: Potentials, adjustment: Adjustment | None, codec: LabelCodec) -> Potentials:
    if adjustment is None:
        return lattice
    scores, *others = (part / part.dtype.type(adjustment.temperature) for part in lattice)
    scores[:, :, np.flatnonzero(codec.opens_span)] += np.array(adjustment.biases)[codec.label_of[codec.opens_span]]
    return Potentials(scores, *others)
