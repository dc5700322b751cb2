"""Where each token goes in the network's input.

A **piece** is a run of tokens that the network reads together: a sentence, or a window on a very long one. A
**passage** is the pieces that share document context: a document, or a part of a long one. A **pass** is one call of
the network, on whole passages, with a gap of masked rows after each piece.

Pieces and passages depend on their document alone, so no result depends on the rest of the batch. Windows overlap, and
each token's scores are kept from just one, so the lattice sees whole sentences whatever their length.
"""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from segcrf.features.batch import Batch
from segcrf.features.keys import Indices
from segcrf.support.jit import compiled

PASSAGE_TOKENS = 1024
# Enough to share the cost of a call and of each distinct word, and few enough to stay in the processor's cache.
_PASS_TOKENS = 1024
# A recurrent encoder pads its pieces to the longest.
_PASS_PADDED_TOKENS = 64 * _PASS_TOKENS
# A transformer pads its passages to the longest, and one more call of it costs about as much as this many subwords.
_MOST_PADDING = 64

_START, _END, _KEEP_START, _KEEP_END, _PASSAGE = range(5)


class Layout(NamedTuple):
    """The rows of one pass.

    Attributes:
        tokens: [rows]; the batch's token in each row, or -1 in a gap.
        mask: [rows]; 1 for a token, and 0 in a gap.
        ranges: [rows, 2]; its characters, none in a gap.
        passages: [rows]; counted from 0 in this pass.
        pieces: [pieces, 2]; the rows of each.
        kept: The rows whose scores count. Over the passes of a batch, these give each token once, in order.
    """

    tokens: Indices
    mask: NDArray[np.float32]
    ranges: Indices
    passages: Indices
    pieces: Indices
    kept: Indices


def lay_out(batch: Batch, gap: int, overlap: int, subwords: Indices | None = None) -> Iterator[Layout]:
    """Yield the passes over a batch, with `gap` rows after a piece and `overlap` tokens more each side of a window.

    Given the number of `subwords` in each token, a pass holds only passages of about one length.
    """
    pieces = cut_pieces(batch.sentence_bounds, batch.document_bounds, overlap)
    bounds = group_passes(pieces).tolist() if subwords is None else _group_by_length(pieces, subwords)
    for first, last in pairwise(bounds):
        yield place_rows(pieces[first:last], batch.ranges, gap)


def _group_by_length(pieces: Indices, subwords: Indices) -> Iterator[int]:
    """Yield the first piece of each pass, then the number of pieces."""
    firsts = np.flatnonzero(np.diff(pieces[:, _PASSAGE], prepend=0))
    lengths = np.add.reduceat(subwords, pieces[firsts, _KEEP_START])
    count = total = longest = 0
    for first, length in zip(firsts.tolist(), lengths.tolist(), strict=True):
        padding = max(longest, length) * (count + 1) - total - length
        if not count or total >= _PASS_TOKENS or padding > _MOST_PADDING:
            yield first
            count = total = longest = 0
        count, total, longest = count + 1, total + length, max(longest, length)
    yield len(pieces)


@compiled
def cut_pieces(sentence_bounds: Indices, document_bounds: Indices, overlap: int) -> Indices:
    """Return [pieces, 5]: the tokens that each reads, those that it scores, and its passage."""
    pieces = np.empty((len(sentence_bounds) + sentence_bounds[-1] // PASSAGE_TOKENS, 5), np.int64)
    count = document = passage = passage_start = passage_size = 0
    for sentence in range(len(sentence_bounds) - 1):
        start, end = sentence_bounds[sentence], sentence_bounds[sentence + 1]
        while document_bounds[document] <= start:
            document += 1
        document_start = document_bounds[document - 1]
        windows = _parts(end - start)
        for window in range(windows):
            keep_start = start + (end - start) * window // windows
            keep_end = start + (end - start) * (window + 1) // windows
            full = keep_start - passage_start >= passage_size or keep_end - passage_start > PASSAGE_TOKENS
            if keep_start == document_start or full:
                # Even parts, so that a document's last sentences are not left without context.
                remaining = document_bounds[document] - keep_start
                passage, passage_start, passage_size = passage + 1, keep_start, remaining // _parts(remaining)
            pieces[count, _START] = max(start, keep_start - overlap)
            pieces[count, _END] = min(end, keep_end + overlap)
            pieces[count, _KEEP_START], pieces[count, _KEEP_END] = keep_start, keep_end
            pieces[count, _PASSAGE] = passage
            count += 1
    return pieces[:count]


@compiled
def _parts(tokens: int) -> int:
    return (tokens + PASSAGE_TOKENS - 1) // PASSAGE_TOKENS


@compiled
def group_passes(pieces: Indices) -> Indices:
    """Return the first piece of each pass, then the number of pieces."""
    bounds = np.empty(len(pieces) + 1, np.int64)
    count = first = tokens = longest = 0
    for piece in range(len(pieces)):
        full = tokens >= _PASS_TOKENS or longest * (piece - first) >= _PASS_PADDED_TOKENS
        if piece == 0 or (full and pieces[piece, _PASSAGE] != pieces[piece - 1, _PASSAGE]):
            bounds[count], first, tokens, longest = piece, piece, 0, 0
            count += 1
        length = pieces[piece, _END] - pieces[piece, _START]
        tokens, longest = tokens + length, max(longest, length)
    bounds[count] = len(pieces)
    return bounds[: count + 1]


@compiled
def tokens_read(pieces: Indices) -> tuple[int, int]:
    """Return the first token that some consecutive pieces read, and the one after their last."""
    return pieces[0, _START], pieces[-1, _END]


@compiled
def place_rows(pieces: Indices, token_ranges: Indices, gap: int) -> Layout:
    """Lay out the pieces of one pass."""
    rows = 0
    for piece in range(len(pieces)):
        rows += pieces[piece, _END] - pieces[piece, _START] + gap
    tokens, ranges, passages = np.empty(rows, np.int64), np.empty((rows, 2), np.int64), np.empty(rows, np.int64)
    mask, piece_rows = np.empty(rows, np.float32), np.empty((len(pieces), 2), np.int64)
    kept = np.empty(pieces[-1, _KEEP_END] - pieces[0, _KEEP_START], np.int64)
    row = 0
    for piece in range(len(pieces)):
        start, end = pieces[piece, _START], pieces[piece, _END]
        piece_rows[piece, 0], piece_rows[piece, 1] = row, row + end - start
        for token in range(start, end + gap):
            mask[row], passages[row] = token < end, pieces[piece, _PASSAGE] - pieces[0, _PASSAGE]
            if token < end:
                tokens[row], ranges[row, 0], ranges[row, 1] = token, token_ranges[token, 0], token_ranges[token, 1]
            else:
                tokens[row], ranges[row, 0], ranges[row, 1] = -1, 0, 0
            if pieces[piece, _KEEP_START] <= token < pieces[piece, _KEEP_END]:
                kept[token - pieces[0, _KEEP_START]] = row
            row += 1
    return Layout(tokens, mask, ranges, passages, piece_rows, kept)
