"""How probable a span must be: one figure for all labels, or one for each."""

from collections.abc import Callable, Mapping
from numbers import Real
from typing import TypeAlias

import numpy as np

from segcrf.document.spans import LOWEST_THRESHOLD, Threshold
from segcrf.errors import SegcrfError
from segcrf.lattice import FoundSpans, LabelCodec

_Decode: TypeAlias = Callable[[float | None], FoundSpans]


def figures_of(threshold: Threshold) -> list[float]:
    """List them, and refuse any that is out of range."""
    figures = list(threshold.values()) if isinstance(threshold, Mapping) else [] if threshold is None else [threshold]
    for figure in figures:
        if not isinstance(figure, Real) or not LOWEST_THRESHOLD <= figure <= 1:
            raise SegcrfError(f"The threshold must be between {LOWEST_THRESHOLD} and 1, not {figure!r}.")
    return figures


def decode_by_label(decode: _Decode, codec: LabelCodec, thresholds: Mapping[str, float]) -> FoundSpans:
    """A label with no threshold keeps its spans of the best reading."""
    own = np.array([thresholds.get(label, np.inf) for label in codec.labels])
    best, likely = decode(None), decode(min(thresholds.values(), default=None))
    is_kept = np.concatenate([np.isinf(own[best.label]), likely.probability >= own[likely.label]])
    kept = FoundSpans._make(np.concatenate(both)[is_kept] for both in zip(best, likely, strict=True))
    order = codec.order(kept)
    return FoundSpans._make(part[order] for part in kept)
