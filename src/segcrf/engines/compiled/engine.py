"""From a batch to its lattice."""

from typing import Any, NamedTuple

import numpy as np

from segcrf.engines.compiled.embedder import Embedder, add_rows, embed_words, place_words, read_embedder
from segcrf.engines.compiled.encoder import Encoder, add_context, convolve, read_encoder
from segcrf.engines.compiled.full_rank import FullRankHead
from segcrf.engines.compiled.head import Head
from segcrf.engines.compiled.lookups import Lookups, look_up, lookups_of
from segcrf.engines.compiled.pyramid import Pyramid, PyramidHead, add_segments
from segcrf.engines.compiled.two_ends import TwoEndsHead
from segcrf.engines.compiled.weights import FIRST, NO_LIMITS, Weights
from segcrf.engines.engine import Engine
from segcrf.features.batch import Batch
from segcrf.features.characters import Characters
from segcrf.features.encoder_inputs import group_mentions
from segcrf.features.keys import Indices, Keys, find_keys
from segcrf.features.layout import cut_pieces, group_passes, place_rows, tokens_read
from segcrf.features.words import describe, number_spellings, pair_keys
from segcrf.lattice import LabelCodec, Potentials
from segcrf.lattice.potentials import FloatArray
from segcrf.matrices import NO_DILATION, Floats, Linear, add_layer
from segcrf.model.contents import Loops, Member
from segcrf.support.boxes import Box, box
from segcrf.support.jit import compiled

_HEADS = {"low-rank": Head, "full-rank": FullRankHead, "two-ends": TwoEndsHead, "pyramid": PyramidHead}
# So many passes share the work on their distinct words. More would not stay in the processor's cache.
_SHARED_PASSES = 32
# So many words' features stay in the processor's cache until they are used.
_BLOCK_WORDS = 240
# The rows and weights of users' features, and gazetteers' flags, where there are none. With None, loops compile twice.
_NO_ROWS = np.empty((0, 0), np.int64), np.empty((0, 0), np.float32), np.empty((0, 0), np.float32)
_NO_SEGMENTS = np.empty((0, 0, 0), np.float32)


class _Tower(NamedTuple):
    embedder: Embedder
    encoder: Encoder
    head: Linear


class CompiledEngine(Engine):
    """Towers of any embedder, with convolutions, a window or no encoder, and any of segcrf's own heads."""

    def __init__(self, member: Member, loops: Loops, codec: LabelCodec) -> None:
        super().__init__(member)
        featurizer, signature, network = self.featurizer, member.signature, Weights(member.weights, loops.ranges)
        towers = [network.within(f"towers.{number}") for number in range(loops.towers)]
        embedders = [read_embedder(each.within("embedder"), loops, featurizer.sizes) for each in towers]
        width, has_context = embedders[0].width, "context" in signature.inputs
        encoders = [read_encoder(each.within("encoder"), loops, width, has_context) for each in towers]
        width, scale = loops.window_width or width, 1 / (network.get("temperature", 1).item() * len(towers))
        heads = [each.within("head") for each in towers]
        self._head = head = _HEADS[signature.lattice.head](heads, width, codec, scale)
        if featurizer.gap < max(1, loops.radius * max(loops.dilations, default=0)):
            raise ValueError("the network does not have the reach that its signature states")
        packed = tuple(map(_Tower, embedders, encoders, head.layers))
        self._model = _assemble(packed, head.pyramids, lookups_of(featurizer))
        self._segment_shape, self._node_width = codec.allowed_segments.shape, width * len(towers)
        self._has_row_inputs = featurizer.feature_names is not None or featurizer.gazetteers is not None

    def score(self, batch: Batch) -> Potentials:
        return self._run(batch, _NO_SEGMENTS)

    def nodes(self, batch: Batch) -> FloatArray:
        self._run(batch, nodes := np.zeros((len(batch.ranges), self._segment_shape[0], self._node_width), np.float32))
        return nodes.swapaxes(0, 1)

    def _run(self, batch: Batch, nodes: Floats) -> Potentials:
        head, tokens = self._head, len(batch.ranges)
        outputs = np.zeros((tokens, head.outputs), np.float32)
        segments = np.zeros((tokens, *self._segment_shape), np.float32) if head.pyramids else _NO_SEGMENTS
        rows = self._row_inputs(batch, segments) if self._has_row_inputs else _NO_ROWS
        text = batch.characters, batch.ranges, batch.sentence_bounds, batch.document_bounds
        _score_batch(self._model, outputs, segments, nodes, *text, *rows)
        return head.lattice(outputs, segments)

    def _row_inputs(self, batch: Batch, segments: Floats) -> tuple[Any, ...]:
        """`Featurizer.row_inputs`, for the rows of all the passes, end to end. Matched `segments` get their scores."""
        featurizer = self.featurizer
        pieces = cut_pieces(batch.sentence_bounds, batch.document_bounds, featurizer.overlap)
        layout = place_rows(pieces, batch.ranges, featurizer.gap)
        inputs = featurizer.row_inputs(batch, layout, featurizer.token_features(batch))
        if isinstance(self._head, PyramidHead) and "segment_inputs" in inputs:
            self._head.add_matches(segments, inputs["segment_inputs"][:, layout.kept])
        return tuple(map(inputs.get, ("token_rows", "token_weights", "flags"), _NO_ROWS))


@compiled
def _assemble(towers: tuple[_Tower, ...], pyramids: tuple[Pyramid, ...] | None, lookups: Lookups) -> Box:
    """Unlike a tuple, a list has one type for any number of towers."""
    return box((list(towers), None if pyramids is None else list(pyramids), lookups))


@compiled
def _score_batch(
    model: Box,
    outputs: Floats,
    segments: Floats,
    nodes: Floats,
    characters: Characters,
    ranges: Indices,
    sentence_bounds: Indices,
    document_bounds: Indices,
    token_rows: Indices,
    token_weights: Floats,
    flags: Floats,
) -> None:
    """`Featurizer.passes` and `Network` in one call, since on a sentence many calls would cost more than their work."""
    towers, pyramids, lookups = model.contents
    pieces = cut_pieces(sentence_bounds, document_bounds, lookups.overlap)
    bounds, scored, placed = group_passes(pieces), 0, 0
    for first in range(0, len(bounds) - 1, _SHARED_PASSES):
        last = min(first + _SHARED_PASSES, len(bounds) - 1)
        start, end = tokens_read(pieces[bounds[first] : bounds[last]])
        numbers, spellings = number_spellings(characters, ranges[start:end], np.zeros(end - start, np.int64))
        embeddings, identities, folded = _embed(characters, spellings, towers, lookups)
        for index in range(first, last):
            layout = place_rows(pieces[bounds[index] : bounds[index + 1]], ranges, lookups.gap)
            in_rows = np.empty(len(layout.tokens), np.int64)
            for row, token in enumerate(layout.tokens):
                in_rows[row] = numbers[max(token - start, 0)]  # A gap gets the first word, and is masked.
            pairs = pair_keys(identities, in_rows, layout.pieces) if lookups.pairs else identities[:0]
            pair_rows = find_keys(lookups.features, pairs)
            groups = group_mentions(layout.tokens, layout.passages, in_rows, folded)
            rows, places = slice(placed, placed + len(in_rows)), np.arange(scored, scored + len(layout.kept))
            for number, (embedder, encoder, head) in enumerate(towers):
                states, tokens = place_words(embeddings[number], in_rows, layout.mask)
                if len(pair_rows) or len(token_rows) or len(flags):
                    add_rows(states, tokens, embedder, pair_rows, token_rows[rows], token_weights[rows], flags[rows])
                states = convolve(states, tokens, encoder)
                if len(encoder.context.panels):
                    add_context(states, tokens, groups, encoder.context)
                add_layer(outputs, places, states, layout.kept, head, FIRST, NO_DILATION, NO_LIMITS)
                add_segments(segments[scored:], nodes[scored:], states, tokens, layout.kept, pyramids, number)
            scored, placed = scored + len(layout.kept), rows.stop


@compiled
def _embed(
    characters: Characters, spellings: Indices, towers: list[_Tower], lookups: Lookups
) -> tuple[Floats, Keys, Keys]:
    """Return the words' embeddings [towers, words, width], and their `identities` and `folded`."""
    embeddings = np.zeros((len(towers), len(spellings), towers[0].embedder.width), np.float32)
    identities, folded = np.empty((2, len(spellings)), np.uint64)
    for first in range(0, len(spellings), _BLOCK_WORDS):
        block = slice(first, first + _BLOCK_WORDS)
        words = describe(characters, spellings[block], lookups.affixes, lookups.full_shape)
        for word in range(len(words.folded)):
            identities[first + word], folded[first + word] = words.identities[word], words.folded[word]
        word_rows, feature_rows, vectors = look_up(words, lookups)
        for number, tower in enumerate(towers):
            embed_words(embeddings[number][block], tower.embedder, word_rows, feature_rows, vectors)
    return embeddings, identities, folded
