"""The segments of a corpus whose pyramid vectors lie nearest to a phrase's."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from segcrf.document import Document
from segcrf.errors import SegcrfError, suggest
from segcrf.features.batch import Batch
from segcrf.lattice.potentials import FloatArray
from segcrf.tagging.batching import group_documents
from segcrf.tagging.runtime import Runtime
from segcrf.tagging.tagger import Tagger, runtime_of

METRICS = ("euclidean", "cosine")


class Neighbour(NamedTuple):
    text: str
    distance: float


def find_neighbours(
    tagger: Tagger, documents: Iterable[Document], phrase: str, k: int = 10, metric: str = "euclidean"
) -> list[Neighbour]:
    """Find the `k` nearest distinct texts, other than the phrase itself, among all segments of up to L tokens.

    The phrase's vector is that of its first place in the corpus, or else that of the phrase alone. An ensemble's
    members have unrelated spaces, so only the first is used.
    """
    runtime = runtime_of(tagger)
    if not runtime.lattice.nodes:
        raise SegcrfError(
            f"Only a pyramid gives segments vectors, and this model's head is {runtime.lattice.head}. "
            'Train with --preset grsemi-crf, or set kind = "pyramid" under [head]. '
            "If the data has nested spans, add --overlaps longest."
        )
    if metric not in METRICS:
        raise SegcrfError(f"Unknown metric {metric!r}. {suggest(metric, METRICS)}")
    if k < 1:
        raise SegcrfError(f"-k must be at least 1, not {k}.")
    corpus = [cut for document in documents if len(cut := document.cut(runtime.tokenizer, keep_spans=False).plain)]
    query = _phrase_vector(runtime, corpus, phrase)
    nearest: list[Neighbour] = []
    for group in group_documents(corpus):
        batch = Batch.of(group)
        found = _nearest_first(batch, _distances(runtime.engines[0].nodes(batch), query, metric))
        others = (neighbour for neighbour in found if _squeeze(neighbour.text) != _squeeze(phrase))
        nearest = _first_distinct(sorted(nearest + _first_distinct(others, k), key=lambda each: each.distance), k)
    return nearest


def _phrase_vector(runtime: Runtime, corpus: Sequence[Document], phrase: str) -> FloatArray:
    if not phrase.strip():
        raise SegcrfError("The phrase is empty.")
    place = next(_places(corpus, _squeeze(phrase)), None)
    if place is None:
        if runtime.model.members[0].feature_names is not None:
            raise SegcrfError(f"The model needs token features, so {phrase!r} must occur in the corpus, and does not.")
        alone = Document.from_text(phrase).cut(runtime.tokenizer, keep_spans=False).plain
        place = alone, 0, len(alone)
    document, start, end = place
    if end - start > (longest := runtime.lattice.segment_length):
        raise SegcrfError(f"{phrase!r} has {end - start} tokens, and the model's pyramid spans at most {longest}.")
    vector: FloatArray = runtime.engines[0].nodes(Batch.of([document]))[end - start - 1, start]
    return vector


def _places(corpus: Sequence[Document], letters: str) -> Iterator[tuple[Document, int, int]]:
    """Yield each run of tokens within a sentence that spells `letters`, however it is tokenised."""
    for document in corpus:
        if letters not in _squeeze(document.text):
            continue
        tokens, sentence_starts = document.tokens, set(document.sentence_starts)
        for start in range(len(tokens)):
            spelt, end = _squeeze(tokens[start]), start + 1
            while spelt != letters and letters.startswith(spelt) and end < len(tokens) and end not in sentence_starts:
                spelt, end = spelt + _squeeze(tokens[end]), end + 1
            if spelt == letters:
                yield document, start, end


def _distances(nodes: FloatArray, query: FloatArray, metric: str) -> FloatArray:
    """Return [L, tokens]."""
    if metric == "euclidean":
        return np.stack([np.linalg.norm(level - query, axis=1) for level in nodes])
    distances: FloatArray = 1 - nodes @ query / np.maximum(np.linalg.norm(nodes, axis=2) * np.linalg.norm(query), 1e-30)
    return distances


def _nearest_first(batch: Batch, distances: FloatArray) -> Iterator[Neighbour]:
    sentence_ends = np.repeat(batch.sentence_bounds[1:], np.diff(batch.sentence_bounds))
    for place in np.argsort(distances, axis=None, kind="stable"):
        extent, start = divmod(place, distances.shape[1])
        if start + extent < sentence_ends[start]:
            segment = batch.text[batch.ranges[start, 0] : batch.ranges[start + extent, 1]]
            yield Neighbour(segment, float(distances[extent, start]))


def _first_distinct(neighbours: Iterable[Neighbour], count: int) -> list[Neighbour]:
    distinct: dict[str, Neighbour] = {}
    for neighbour in neighbours:
        distinct.setdefault(neighbour.text, neighbour)
        if len(distinct) == count:
            break
    return list(distinct.values())


def _squeeze(text: str) -> str:
    return "".join(text.split())
