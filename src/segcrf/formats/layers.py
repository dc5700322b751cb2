"""Which of a table's columns of tags are its labels: one, or the layers of nested spans."""

import re
from collections import Counter
from collections.abc import Collection, Sequence

from segcrf.document.nesting import holds
from segcrf.document.schemes import OUTSIDE, spans_from_tags
from segcrf.document.spans import LabelledRange
from segcrf.formats.cells import looks_like_tag

NO_TAG = ("", "-", "_")
"""What an inner layer may have in place of `O`."""

OUTSIDE_CELLS = frozenset({OUTSIDE, "o", "0", *NO_TAG})
"""Every way in which a cell marks no span."""

_DECLARATION = re.compile(r"\W*# columns = (token(?: _)*(?: tag){2,})\W*")  # A spreadsheet may quote and pad it.
# Annotators repeat a few outer spans in the inner layer.
_LEAST_NESTED_SHARE = 0.8
_POSSIBLE_SHARE = 0.4


def declaration(features: int, layers: int) -> str:
    """A first line that names the columns, since layers need not share labels, nor show in the first rows."""
    return f"# columns = token{' _' * features}{' tag' * layers}"


def declared_names(lines: Sequence[str]) -> list[str]:
    match = _DECLARATION.fullmatch(lines[0]) if lines else None
    return match[1].split() if match else []


def choose_layers(columns: Sequence[Sequence[str]], tags: Sequence[int]) -> list[int]:
    """Take the last of the `tags` that is no lesser copy of the one before, and its layers."""
    chosen = [tags[0], *(index for index in range(tags[0]) if are_layers(columns[tags[0]], columns[index]))]
    for index in range(tags[0] + 1, len(columns)):
        first, column = columns[chosen[0]], columns[index]
        # The spans of an empty one may come after these rows.
        if are_layers(first, column) or ({*column} == {OUTSIDE} and _is_lesser(column, first)):
            chosen.append(index)
        elif index in tags and not _is_lesser(column, first):
            chosen = [index]
    return chosen


def possible_layers(columns: Sequence[Sequence[str]], chosen: Sequence[int]) -> list[int]:
    """Find the other columns of tags, but for chunks, whose spans often lie in the chosen ones' or around them."""
    own = [_spans(columns[index]) for index in chosen if _has_tags(columns[index])]

    def is_possible(column: Sequence[str]) -> bool:
        if not any(map(looks_like_tag, set(column) - OUTSIDE_CELLS)) or not _has_tags(column) or _are_chunks(column):
            return False
        pairs = (sorted((_spans(column), spans), key=len) for spans in own)
        return any(fewer and _nest(fewer, more, _POSSIBLE_SHARE) for fewer, more in pairs)

    return [index for index, column in enumerate(columns) if index not in chosen and is_possible(column)]


def are_layers(first: Sequence[str], second: Sequence[str]) -> bool:
    """Whether one column has the other's labels, on spans that nest with the other's. A prediction copies or strays."""
    if not (_has_tags(first) and _has_tags(second)):  # Among words, any label may occur.
        return False
    nest = any(
        _shares_labels(_label_counts(inner), _label_counts(outer)) and _nest(_spans(inner), _spans(outer))
        for outer, inner in ((first, second), (second, first))
    )
    # A column that has every range of the one before is a second opinion on their labels.
    return nest and not {span[:2] for span in _spans(first)} <= {span[:2] for span in _spans(second)}


def _has_tags(column: Sequence[str]) -> bool:
    tags = (count for cell, count in Counter(column).items() if cell in OUTSIDE_CELLS or looks_like_tag(cell))
    return 4 * sum(tags) >= len(column)


def _nest(spans: Sequence[LabelledRange], others: Sequence[LabelledRange], share: float = _LEAST_NESTED_SHARE) -> bool:
    covering = {row: span for span in others for row in range(span[0], span[1])}

    def nests(span: LabelledRange) -> bool:
        met = {covering[row] for row in range(span[0], span[1]) if row in covering}
        return bool(met) and span not in met and all(holds(span, each) or holds(each, span) for each in met)

    return sum(map(nests, spans)) >= share * len(spans)


def _is_lesser(column: Sequence[str], earlier: Sequence[str]) -> bool:
    """Whether it has much fewer tags than the earlier one, with the same labels."""
    before, after = _label_counts(earlier), _label_counts(column)
    if not after:  # With no label to compare, only chunks are known to come before the entities.
        return bool(before) and not _are_chunks(earlier)
    return _shares_labels(after, before) and after.total() <= 0.75 * before.total()


def _are_chunks(column: Sequence[str]) -> bool:
    return bool(_label_counts(column).keys() & {"NP", "VP"})


def _shares_labels(counts: Counter[str], labels: Collection[str]) -> bool:
    return 2 * sum(count for label, count in counts.items() if label in labels) >= counts.total() > 0


def _label_counts(column: Sequence[str]) -> Counter[str]:
    counts = Counter[str]()
    for tag, count in Counter(column).items():
        if tag not in OUTSIDE_CELLS:
            counts[_clean(tag)[2:]] += count
    return counts


def _spans(column: Sequence[str]) -> list[LabelledRange]:
    return spans_from_tags([OUTSIDE if tag in OUTSIDE_CELLS else _clean(tag) for tag in column])


def _clean(tag: str) -> str:
    return (f"{tag[0]}-{tag[2:]}" if looks_like_tag(tag) else f"I-{tag}").upper()
