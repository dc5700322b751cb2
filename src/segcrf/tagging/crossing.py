"""Holding spans to the breaks that their labels crossed in training."""

import numpy as np

from segcrf.document import Tokenizer
from segcrf.document.plain import BREAK_TOKENS
from segcrf.features.batch import Batch
from segcrf.features.characters import code_points_of
from segcrf.lattice import LabelCodec, Potentials


def bar_crossings(lattice: Potentials, batch: Batch, tokenizer: Tokenizer, codec: LabelCodec) -> Potentials:
    """Forbid the other labels on a break's token, so that addresses may cross lines while a list's names do not."""
    if not (kinds := {kind for kind, _ in tokenizer.touched if kind in BREAK_TOKENS}):
        return lattice
    firsts = code_points_of(batch.text)[batch.ranges[:, 0]]
    scores = lattice.scores.copy()
    for kind in kinds:
        rows = np.flatnonzero(firsts == ord(BREAK_TOKENS[kind]))
        barred = codec.states_of([label for label in codec.labels if (kind, label) not in tokenizer.touched])
        for back in range(codec.max_length):  # Each segment that begins so far back and reaches the row.
            scores[np.ix_(rows[rows >= back] - back, np.arange(back, codec.max_length), barred)] = -np.inf
    return lattice._replace(scores=scores)
