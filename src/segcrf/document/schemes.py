"""Tags to spans and back, in the IOB1, IOB2, BIOES, BILOU and BMES schemes."""

from collections.abc import Iterable, Sequence

from segcrf.document.spans import LabelledRange
from segcrf.errors import SegcrfError, suggest

OUTSIDE = "O"

# The prefixes of a span's first, inner and last tokens, and of a span of one token.
_PREFIXES = {"iob1": "IIII", "iob2": "BIIB", "bioes": "BIES", "bilou": "BILU", "bmes": "BMES"}
SCHEMES = tuple(_PREFIXES)

_OPENING = frozenset({"B-", "S-", "U-"})
_CLOSING = frozenset({"E-", "L-", "S-", "U-"})


def spans_from_tags(tags: Sequence[str]) -> list[LabelledRange]:
    """Read tags of any scheme, as `read_tags` has cleaned them, as `(start, end, label)` in tokens.

    No prefix means two things in two schemes, so the scheme need not be known. A tag that cannot continue a span
    starts one.
    """
    spans: list[LabelledRange] = []
    open_end = -1  # Where the last span ends, as long as it may go on.
    for index, tag in enumerate(tags):
        if tag == OUTSIDE:
            continue
        prefix, label = tag[:2], tag[2:]
        if open_end == index and prefix not in _OPENING and spans[-1][2] == label:
            spans[-1] = (spans[-1][0], index + 1, label)
        else:
            spans.append((index, index + 1, label))
        open_end = -1 if prefix in _CLOSING else index + 1
    return spans


def tags_from_spans(spans: Iterable[LabelledRange], length: int, scheme: str = "iob2") -> list[str]:
    """Write `(start, end, label)` ranges, which must not overlap, as one tag for each of `length` tokens."""
    if scheme not in _PREFIXES:
        raise SegcrfError(f"Unknown tag scheme {scheme!r}. {suggest(scheme, SCHEMES)}")
    first, inner, last, single = tuple(_PREFIXES[scheme])
    tags = [OUTSIDE] * length
    previous_end, previous_label = 0, ""
    for start, end, label in sorted(spans):
        if not previous_end <= start < end <= length:
            raise SegcrfError(
                f"Cannot write the span {(start, end, label)} as tags: it is empty, overlaps another, "
                f"or lies outside the {length} tokens."
            )
        prefixes = single if end - start == 1 else first + inner * (end - start - 2) + last
        tags[start:end] = [f"{prefix}-{label}" for prefix in prefixes]
        if scheme == "iob1" and (start, label) == (previous_end, previous_label):
            tags[start] = f"B-{label}"
        previous_end, previous_label = end, label
    return tags
