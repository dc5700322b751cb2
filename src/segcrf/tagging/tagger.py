"""The trained tagger."""

import io
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property, partial
from itertools import chain
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from segcrf.document import Document, Tokenizer
from segcrf.document.spans import Span
from segcrf.engines.scorer import Scorer, build_codec
from segcrf.errors import SegcrfError
from segcrf.features.batch import Batch
from segcrf.features.mentions import Mentions
from segcrf.lattice import Potentials
from segcrf.lattice.codec import check_threshold
from segcrf.model.archive import altered
from segcrf.model.config import Config
from segcrf.model.contents import Model
from segcrf.model.storage import read_model, write_model
from segcrf.support.files import PathLike, atomic_write
from segcrf.tagging.batching import as_document, group_documents, map_in_order
from segcrf.tagging.results import spans_by_document

MAX_ALTERNATIVES = 100


class Tagger:
    """Finds labelled spans in text. Get one from `train` or `load`.

    A text's result never depends on the others in a call. Threads may share a tagger, and it can be pickled.
    """

    def __init__(self, model: Model, threads: int = 1) -> None:
        if not isinstance(threads, int | np.integer) or threads < 1:
            raise SegcrfError(f"threads must be a whole number from 1, not {threads!r}.")
        self.model = model
        self.tokenizer = Tokenizer.from_json(model.tokenizer)
        self._threads = threads
        self._codec = build_codec(model.labels, self.config)
        self.scorers = [Scorer(member, self._codec) for member in model.members]

    @property
    def labels(self) -> list[str]:
        """The labels that it can give."""
        return list(self.model.labels)

    def tag(self, text: str | Document, threshold: float | None = None) -> list[Span]:
        """Find the spans of the most probable reading.

        Args:
            text: Raw text, or a `Document` with your own tokens.
            threshold: Give instead every span whose probability reaches this, from 0.01. Below 0.5 they may overlap.
        """
        check_threshold(threshold)
        return self._tag_batch([as_document(text)], threshold)[0]

    def tag_many(self, texts: Iterable[str | Document], threshold: float | None = None) -> Iterator[list[Span]]:
        """Tag each text, in order, and much faster than one by one. It reads only a few batches ahead."""
        if isinstance(texts, str | Document):
            raise TypeError("tag_many takes an iterable of texts. For one text, use tag.")
        check_threshold(threshold)
        tag_batch = partial(self._tag_batch, threshold=threshold)
        return chain.from_iterable(map_in_order(tag_batch, group_documents(iter(texts)), self._threads))

    def alternatives(self, text: str | Document, k: int = 3) -> list[tuple[float, list[Span]]]:
        """Find up to `k` readings of the whole text, each with its probability, best first."""
        if not isinstance(k, int | np.integer) or not 1 <= k <= MAX_ALTERNATIVES:
            raise SegcrfError(f"The number of alternatives must be from 1 to {MAX_ALTERNATIVES}, not {k!r}.")
        batch = self._prepare([as_document(text)])
        if not len(batch.ranges):
            return [(1.0, [])]
        readings = self._codec.alternatives(self._score(batch), batch.sentences, k)
        return [(chance, spans_by_document(batch, found, self.model.labels)[0]) for chance, found in readings]

    def save(self, path: PathLike) -> None:
        """Write the model as one self-contained file. If that fails, any earlier file stays whole."""
        with atomic_write(path) as file:
            write_model(self.model, file)

    # The rest is for the project's own commands.

    @property
    def config(self) -> Config:
        return self.model.members[0].config

    @property
    def columns(self) -> str | None:
        return self.model.columns

    @property
    def feature_names(self) -> tuple[str, ...]:
        return tuple(sorted({name for member in self.model.members for name in member.feature_names or ()}))

    def has_seen(self, text: str) -> bool:
        """Whether a span of the training data had this text, apart from white space."""
        return text in self._mentions

    def knows_features(self, document: Document) -> bool:
        """Whether most of its token features occurred in the training data."""
        return any(scorer.featurizer.knows_features(document) for scorer in self.scorers)

    def keep_to_one_thread(self) -> None:
        self._threads = 1

    def describe(self) -> dict[str, Any]:
        members = self.model.members
        encoders = (member.config.encoder for member in members)
        tables = {name for member in members for name in member.tables}
        return {
            "labels": self.labels,
            "preset": ", ".join(sorted({member.config.preset for member in members})),
            "encoder": ", ".join(sorted({each.name if each.kind == "transformer" else each.kind for each in encoders})),
            "head": self.config.head.kind,
            "tokenizer": self.tokenizer.name,
            "columns": self.columns,
            "features": list(self.feature_names),
            "knowledge": sorted(tables - {"words", "features", "subwords"}),
            "members": len(members),
            "parameters": sum(weight.size for member in members for weight in member.weights.values()),
            # An ensemble has no score of its own.
            **(members[0].summary.model_dump() if len(members) == 1 else {"dev_f1": None}),
        }

    def _prepare(self, documents: Iterable[Document]) -> Batch:
        return Batch.of([document.cut(self.tokenizer, keep_spans=False) for document in documents])

    def _tag_batch(self, documents: list[Document], threshold: float | None) -> list[list[Span]]:
        batch = self._prepare(documents)
        if not len(batch.ranges):
            return [[] for _ in documents]
        found = self._codec.decode(self._score(batch), batch.sentences, threshold)
        return spans_by_document(batch, found, self.model.labels)

    def _score(self, batch: Batch) -> Potentials:
        """The mean of the members' lattices."""
        mean = self.scorers[0].score(batch)
        for scorer in self.scorers[1:]:
            mean = Potentials(*(total + part for total, part in zip(mean, scorer.score(batch), strict=True)))
        return mean if len(self.scorers) == 1 else Potentials(*(total / len(self.scorers) for total in mean))

    @cached_property
    def _mentions(self) -> Mentions:
        return Mentions(self.model.mentions)

    def __reduce__(self) -> tuple[Callable[[bytes, int], "Tagger"], tuple[bytes, int]]:
        return from_bytes, (to_bytes(self), self._threads)

    def __repr__(self) -> str:
        return f"<Tagger {self.config.preset!r} for {', '.join(self.labels)}>"


def load(path: PathLike, threads: int = 1) -> Tagger:
    """Open a model file. `tag_many` spreads its batches over `threads`."""
    try:
        file = Path(path).open("rb")  # noqa: SIM115
    except OSError as error:
        raise SegcrfError(f"Cannot read the model {path}: {error.strerror}.") from error
    with file:
        return _open(file, str(path), threads)


def to_bytes(tagger: Tagger) -> bytes:
    write_model(tagger.model, file := io.BytesIO())
    return file.getvalue()


def from_bytes(content: bytes, threads: int = 1) -> Tagger:
    """Pickles name this function, so it keeps its name, place and arguments."""
    return _open(io.BytesIO(content), "The stored model", threads)


def _open(file: BinaryIO, name: str, threads: int) -> Tagger:
    model = read_model(file, name)
    try:
        return Tagger(model, threads)
    except SegcrfError:
        raise
    except Exception as error:  # ONNX Runtime's exceptions have no narrower base.
        raise altered(name, "its network is not valid, or refers to another file") from error
