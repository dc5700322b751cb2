"""Everything that stands between a batch of documents and one network."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from segcrf.document import Document
from segcrf.features.batch import Batch
from segcrf.features.encoder_inputs import group_mentions, recurrent_inputs
from segcrf.features.keys import Indices, Keys, number_keys
from segcrf.features.knowledge.clusters import Clusters
from segcrf.features.knowledge.gazetteers import FLAGS_PER_LIST, MAX_MATCH_TOKENS, Gazetteers
from segcrf.features.knowledge.subword_vectors import SubwordVectors
from segcrf.features.knowledge.vectors import Vectors
from segcrf.features.layout import Layout, lay_out
from segcrf.features.subwords import Subwords
from segcrf.features.token_features import TokenFeatures, encode_features, pair_features
from segcrf.features.vocabulary import Vocabulary
from segcrf.features.words import Words, describe_words, number_spellings, pair_keys
from segcrf.model.contents import Arrays
from segcrf.model.signature import Signature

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


class InputSizes(NamedTuple):
    """What a featuriser gives a network. A width is 0 for an input that it does not give.

    Attributes:
        architecture: The Hugging Face config, as JSON, of the transformer whose subwords it gives.
    """

    words: int
    features: int
    slots: int
    pairs: bool
    token_features: bool
    vector_width: int
    flag_width: int
    segment_width: int
    architecture: str | None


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
    | `pair_rows` | [rows] | Each word with the one before it, in the table of features |
    | `vectors` | [words, width] | Pretrained vectors |
    | `token_rows`, `token_weights` | [rows, features] | Users' features and their pairs, in the table of features |
    | `flags` | see `Gazetteers` | Gazetteer matches |
    | `segment_inputs` | see `Gazetteers` | For a part that asks for `segments`: the same, by segment |
    | `mentions`, `mention_sizes` | [rows], [groups] | For `context`: the rows of one word in one passage |
    | `mention_passages`, `passage_sizes` | [groups], [passages] | The passage of each group, and the rows of each |
    | `forward_rows`, `backward_rows` | [steps, pieces] | For `steps`: the row to read at each step |
    | `forward_places`, `backward_places` | [rows] | Where each row is in those, flattened |
    | `subwords`, `subword_mask`, `subword_places` | see `Subwords` | For `subwords` |

    Attributes:
        feature_names: The token features that every token must have; None for a model that takes no token features.
    """

    signature: Signature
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
        cls, signature: Signature, feature_names: tuple[str, ...] | None, tables: Mapping[str, Arrays]
    ) -> "Featurizer":
        parts: dict[str, Any] = {name: _TABLES[name](arrays) for name, arrays in tables.items()}
        return cls(signature, feature_names, **parts)

    def tables(self) -> dict[str, Arrays]:
        return {name: part.arrays for name in _TABLES if (part := getattr(self, name)) is not None}

    def fitted(self, batches: Iterable[Batch]) -> "Featurizer":
        """Return a featuriser whose vocabularies also hold the features of these batches."""
        identities, features, pairs = [], [], []
        for batch in batches:
            for layout in lay_out(batch, gap=0, overlap=0):
                numbers, words = self._distinct_words(batch, layout, by_passage=True)
                if self.signature.features.identity:
                    identities.append(words.identities)
                features.append(self._word_features(words))
                if self.signature.features.pairs:
                    pairs.append(pair_keys(words.identities, numbers, layout.pieces))
            if own := self.token_features(batch):
                keys, weights = own
                features.append(keys[weights != 0])
                keys, weights = self._pairs(keys, weights)
                pairs.append(keys[weights != 0])
        if pairs:
            features.append(_repeated(np.concatenate(pairs)))
        return replace(self, words=self.words.extended(identities), features=self.features.extended(features))

    def passes(self, batch: Batch, by_passage: bool = False) -> Iterator[Arrays]:
        """Yield the inputs of each call of the network. `by_passage` gives each passage its own copy of a word."""
        own, wanted = self.token_features(batch), self.signature.inputs
        for layout in lay_out(batch, self.gap, self.overlap, self.subwords.counts(batch) if self.subwords else None):
            numbers, words = self._distinct_words(batch, layout, by_passage)
            inputs: Arrays = {
                "mask": layout.mask,
                "kept": layout.kept,
                "words": numbers,
                "word_rows": self.words.rows(words.identities),
                "feature_rows": self.features.rows(self._word_features(words)),
            }
            if self.signature.features.pairs:
                inputs["pair_rows"] = self.features.rows(pair_keys(words.identities, numbers, layout.pieces))
            if self.word_vectors:
                inputs["vectors"] = self.word_vectors.lookup(words)
            inputs |= self.row_inputs(batch, layout, own)
            if "context" in wanted:
                inputs |= group_mentions(layout.tokens, layout.passages, numbers, words.folded)._asdict()
            if "steps" in wanted:
                inputs |= recurrent_inputs(layout)
            if self.subwords:
                inputs |= self.subwords.inputs(batch, layout)
            yield inputs

    def token_features(self, batch: Batch) -> TokenFeatures | None:
        return None if self.feature_names is None else encode_features(batch.documents, self.feature_names)

    def row_inputs(self, batch: Batch, layout: Layout, own: TokenFeatures | None) -> Arrays:
        """Return the inputs that do not follow from a row's word: users' `own` features, and gazetteers' matches."""
        inputs: Arrays = {}
        if own:
            keys, weights = own[0][layout.tokens], own[1][layout.tokens]
            pairs, pair_weights = self._pairs(keys, weights)
            inputs["token_rows"] = self.features.rows(np.hstack([keys, pairs]))
            inputs["token_weights"] = np.hstack([weights, pair_weights])
        if self.gazetteers:
            matches, rows = self.gazetteers.match(batch.characters, layout.ranges), len(layout.tokens)
            if self.signature.features.gazetteer_flags:
                inputs["flags"] = self.gazetteers.token_flags(matches, rows)
            if "segments" in self.signature.inputs:
                length = self.signature.lattice.segment_length
                inputs["segment_inputs"] = self.gazetteers.segment_inputs(matches, rows, length)
        return inputs

    def knows_features(self, document: Document) -> bool:
        keys, weights = encode_features([document], self.feature_names or ())
        rows = self.features.rows(keys[weights != 0])
        return bool(2 * np.count_nonzero(rows) > len(rows))

    @property
    def word_vectors(self) -> Vectors | SubwordVectors | None:
        return self.vectors or self.subword_vectors

    @property
    def sizes(self) -> InputSizes:
        lists = self.gazetteers.count if self.gazetteers else 0
        return InputSizes(
            words=len(self.words),
            features=len(self.features),
            slots=self.affix_slots.stop + (self.clusters.slots if self.clusters else 0),
            pairs=self.signature.features.pairs,
            token_features=self.feature_names is not None,
            vector_width=self.word_vectors.width if self.word_vectors else 0,
            flag_width=lists * FLAGS_PER_LIST * self.signature.features.gazetteer_flags,
            segment_width=lists * ("segments" in self.signature.inputs),
            architecture=self.subwords.architecture if self.subwords else None,
        )

    @property
    def affix_slots(self) -> slice:
        """Where a word's affixes are among its features: after its shapes, and before its clusters."""
        features = self.signature.features
        shapes = 2 if features.shape == "characters" else 1
        return slice(shapes, shapes + len(features.prefixes) + len(features.suffixes))

    @property
    def gap(self) -> int:
        """Rows between two pieces."""
        return self.signature.reach.gap

    @property
    def overlap(self) -> int:
        """Tokens each side of a window: as far as the features and the network reach together."""
        return self.signature.reach.overlap + self.signature.features.pairs + MAX_MATCH_TOKENS * bool(self.gazetteers)

    def _pairs(self, keys: Keys, weights: NDArray[np.float32]) -> TokenFeatures:
        """Of users' features, only those that every token has are paired, such as a part of speech."""
        paired = len(self.feature_names or ()) * self.signature.features.pairs
        return pair_features(keys[:, :paired], weights[:, :paired])

    def _distinct_words(self, batch: Batch, layout: Layout, by_passage: bool) -> tuple[Indices, Words]:
        numbers, ranges = number_spellings(batch.characters, layout.ranges, layout.passages * by_passage)
        wanted = self.signature.features
        return numbers, describe_words(
            batch.characters, ranges, wanted.prefixes, wanted.suffixes, wanted.shape == "characters"
        )

    def _word_features(self, words: Words) -> Keys:
        return np.concatenate([words.features, self.clusters.lookup(words)]) if self.clusters else words.features


def _repeated(keys: Keys) -> Keys:
    """Leave out the keys that occur once. They are most of the pairs, and would only make the model larger."""
    numbers, _ = number_keys(keys)
    repeated: Keys = keys[np.bincount(numbers)[numbers] > 1]
    return repeated
