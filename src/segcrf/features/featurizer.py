"""Everything that stands between a batch of documents and one network."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from segcrf.bundle.config import Config
from segcrf.bundle.model import Arrays
from segcrf.features.batch import Batch
from segcrf.features.gazetteers import MAX_MATCH_TOKENS, Gazetteers
from segcrf.features.keys import Indices, Keys, extend_each, number_keys
from segcrf.features.layout import Layout, lay_out
from segcrf.features.lexicons import Clusters, Vectors
from segcrf.features.subword_vectors import SubwordVectors
from segcrf.features.subwords import Subwords
from segcrf.features.token_features import encode_features
from segcrf.features.vocabulary import Vocabulary
from segcrf.features.words import Words, describe_words, spellings

VERSION = 1

_TABLES = {
    "words": Vocabulary,
    "features": Vocabulary,
    "vectors": Vectors,
    "subword_vectors": SubwordVectors,
    "clusters": Clusters,
    "gazetteers": Gazetteers,
    "subwords": Subwords,
}
# These encoders see without limit, so for them the windows on a long sentence are an approximation.
_UNLIMITED_OVERLAPS = {"bilstm": 64, "transformer": 32}


@dataclass(frozen=True)
class Featurizer:
    """Makes a network's inputs. The rows are those of a `Layout`, and each distinct word of a pass is described once.

    | Input | Shape | |
    |---|---|---|
    | `mask` | [rows] | 1 for a token, 0 for a gap |
    | `kept` | [tokens] | The rows to give scores for |
    | `words` | [rows] | The word in each row |
    | `word_rows` | [words] | Rows of the table of words |
    | `feature_rows` | [slots, words] | Rows of the table of features: shape, affixes, clusters |
    | `vectors` | [words, width] | Pretrained vectors |
    | `token_rows`, `token_weights` | [rows, features] | Users' features, in the table of features |
    | `flags`, `segment_inputs` | see `Gazetteers` | Gazetteer matches |
    | `mentions`, `mention_sizes` | [rows], [groups] | For document context: the rows of one word in one passage |
    | `mention_passages`, `passage_sizes` | [groups], [passages] | The passage of each group, and the rows of each |
    | `forward_rows`, `backward_rows` | [steps, pieces] | For a recurrent encoder: the row to read at each step |
    | `forward_places`, `backward_places` | [rows] | Where each row is in those, flattened |
    | `subwords`, `subword_mask`, `subword_places` | see `Subwords` | For a transformer |

    Attributes:
        feature_names: The token features that every token must have; None for a model that takes no token features.
    """

    config: Config
    feature_names: tuple[str, ...] | None = None
    words: Vocabulary = field(default_factory=Vocabulary)
    features: Vocabulary = field(default_factory=Vocabulary)
    vectors: Vectors | None = None
    subword_vectors: SubwordVectors | None = None
    clusters: Clusters | None = None
    gazetteers: Gazetteers | None = None
    subwords: Subwords | None = None

    @classmethod
    def from_tables(
        cls, config: Config, feature_names: tuple[str, ...] | None, tables: Mapping[str, Arrays]
    ) -> "Featurizer":
        parts: dict[str, Any] = {name: _TABLES[name](arrays) for name, arrays in tables.items()}
        return cls(config, feature_names, **parts)

    def tables(self) -> dict[str, Arrays]:
        return {name: part.arrays for name in _TABLES if (part := getattr(self, name)) is not None}

    def fitted(self, batches: Iterable[Batch]) -> "Featurizer":
        """Return a featuriser whose vocabularies also hold the features of these batches."""
        identities, features = [], []
        for batch in batches:
            for layout in lay_out(batch, gap=0, overlap=0):
                _, words = self._distinct_words(batch, layout, by_passage=True)
                if self.config.features.identity:
                    identities.append(words.identities)
                features.append(self._word_features(words))
            if self.feature_names is not None:
                keys, weights = encode_features(batch.documents, self.feature_names)
                features.append(keys[weights != 0])
        return replace(self, words=self.words.extended(identities), features=self.features.extended(features))

    def passes(self, batch: Batch, by_passage: bool = False) -> Iterator[Arrays]:
        """Yield the inputs of each call of the network. `by_passage` gives each passage its own copy of a word."""
        own = None if self.feature_names is None else encode_features(batch.documents, self.feature_names)
        for layout in lay_out(batch, self.gap, self.overlap):
            numbers, words = self._distinct_words(batch, layout, by_passage)
            inputs: Arrays = {
                "mask": (layout.tokens >= 0).astype(np.float32),
                "kept": layout.kept,
                "words": numbers,
                "word_rows": self.words.rows(words.identities),
                "feature_rows": self.features.rows(self._word_features(words)),
            }
            if self.word_vectors:
                inputs["vectors"] = self.word_vectors.lookup(words)
            if own:
                inputs["token_rows"] = self.features.rows(own[0][layout.tokens])
                inputs["token_weights"] = own[1][layout.tokens]
            if self.gazetteers:
                inputs |= self._gazetteer_inputs(self.gazetteers, batch, layout)
            if self.config.encoder.document_context:
                inputs |= _context_inputs(layout, words.folded[numbers])
            if self.config.encoder.kind == "bilstm":
                inputs |= _recurrent_inputs(layout)
            if self.subwords:
                inputs |= self.subwords.inputs(batch, layout)
            yield inputs

    @property
    def word_vectors(self) -> Vectors | SubwordVectors | None:
        return self.vectors or self.subword_vectors

    @property
    def slots(self) -> int:
        """The number of features of a word, apart from its identity."""
        return int(self.affix_slots.stop) + (self.clusters.slots if self.clusters else 0)

    @property
    def affix_slots(self) -> slice:
        """Where a word's affixes are among its features: after its shapes, and before its clusters."""
        features = self.config.features
        shapes = 2 if features.shape == "characters" else 1
        return slice(shapes, shapes + len(features.prefixes) + len(features.suffixes))

    @cached_property
    def gap(self) -> int:
        """Rows between two pieces: as far as any one layer reaches."""
        return max(1, *self._reaches)

    @cached_property
    def overlap(self) -> int:
        """Tokens each side of a window: as far as all the layers reach together."""
        unlimited = _UNLIMITED_OVERLAPS.get(self.config.encoder.kind, 0)
        matched = MAX_MATCH_TOKENS if self.gazetteers else 0
        return sum(self._reaches) + self.config.segment_length + unlimited + matched

    @property
    def _reaches(self) -> list[int]:
        encoder, head = self.config.encoder, self.config.head
        dilations = {"window": (1,), "convolutional": encoder.dilations}.get(encoder.kind, ())
        return [*(encoder.radius * dilation for dilation in dilations), head.window if head.kind == "pyramid" else 0]

    def _distinct_words(self, batch: Batch, layout: Layout, by_passage: bool) -> tuple[Indices, Words]:
        keys = spellings(batch.characters, layout.ranges)
        numbers, firsts = number_keys(extend_each(keys, layout.passages) if by_passage else keys)
        wanted = self.config.features
        ranges = layout.ranges.take(firsts, axis=0)
        return numbers, describe_words(
            batch.characters, ranges, wanted.prefixes, wanted.suffixes, wanted.shape == "characters"
        )

    def _word_features(self, words: Words) -> Keys:
        return np.concatenate([words.features, self.clusters.lookup(words)]) if self.clusters else words.features

    def _gazetteer_inputs(self, gazetteers: Gazetteers, batch: Batch, layout: Layout) -> Arrays:
        matches, rows = gazetteers.match(batch.characters, layout.ranges), len(layout.tokens)
        inputs: Arrays = {}
        if self.config.features.gazetteer_flags:
            inputs["flags"] = gazetteers.token_flags(matches, rows)
        if self.config.head.kind == "pyramid":
            inputs["segment_inputs"] = gazetteers.segment_inputs(matches, rows, self.config.segment_length)
        return inputs


def _context_inputs(layout: Layout, folded: Keys) -> Arrays:
    # The gaps are a passage of their own, numbered 0.
    passages = (layout.passages + 1) * (layout.tokens >= 0)
    mentions, firsts = number_keys(extend_each(folded, passages))
    return {
        "mentions": mentions,
        "mention_sizes": np.bincount(mentions).astype(np.float32),
        "mention_passages": passages[firsts],
        "passage_sizes": np.bincount(passages).astype(np.float32),
    }


def _recurrent_inputs(layout: Layout) -> Arrays:
    """Pad the pieces to one length, forwards and backwards, with the padding last in both so that it has no effect."""
    starts, ends = layout.pieces.T
    steps = np.arange((ends - starts).max())[:, None]
    inside = steps < ends - starts
    inputs: Arrays = {}
    for direction, rows in ("forward", starts + steps), ("backward", ends - 1 - steps):
        places = np.zeros(len(layout.tokens), np.int64)
        places[rows[inside]] = np.flatnonzero(inside)
        inputs |= {f"{direction}_rows": rows * inside, f"{direction}_places": places}
    return inputs
