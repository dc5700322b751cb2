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

_OUTSIDE = frozenset({OUTSIDE, "o", "0", *NO_TAG})
_DECLARATION = re.compile(r"\ufeff?# columns = (token(?: _)*(?: tag){2,})\s*")
# Annotators repeat a few outer spans in the inner layer.
_LEAST_NESTED_SHARE = 0.8


def declaration(features: int, layers: int) -> str:
    """A first line that names the columns, since layers need not share labels, nor show in the first rows."""
    return f"# columns = token{' _' * features}{' tag' * layers}"


def declared_names(lines: Sequence[str]) -> list[str]:
    match = _DECLARATION.fullmatch(lines[0]) if lines else None
    return match[1].split() if match else []


def choose_layers(columns: Sequence[Sequence[str]], tags: Collection[int], preferred: Sequence[int]) -> list[int]:
    """Take the last `preferred` column that does not merely follow the one before, and its layers among `tags`."""
    chosen = [preferred[0]]
    for index in sorted(at for at in {*tags, *preferred} if at > preferred[0]):
        if _is_layer(columns[index], [columns[at] for at in chosen]):
            chosen.append(index)
        elif index in preferred and not _is_lesser(columns[index], columns[chosen[0]]):
            chosen = [index]
    return chosen


def _is_layer(column: Sequence[str], earlier: Sequence[Sequence[str]]) -> bool:
    """Whether it has their labels and fewer spans, which nest with theirs. A prediction copies a span, or strays."""
    if not _shares_labels(_label_counts(column), {label for each in earlier for label in _label_counts(each)}):
        return False
    own, first, last = _spans(column), _spans(earlier[0]), _spans(earlier[-1])
    covering = {row: span for span in last for row in range(span[0], span[1])}

    def nests(span: LabelledRange) -> bool:
        met = {covering[row] for row in range(span[0], span[1]) if row in covering}
        return bool(met) and span not in met and all(holds(span, each) or holds(each, span) for each in met)

    return len(own) < len(first) and sum(map(nests, own)) >= _LEAST_NESTED_SHARE * len(own)


def _is_lesser(column: Sequence[str], earlier: Sequence[str]) -> bool:
    """Whether it has much fewer tags than the earlier one, with the same labels."""
    before, after = _label_counts(earlier), _label_counts(column)
    if not after:  # With no label to compare, only chunks are known to come before the entities.
        return bool(before) and not before.keys() & {"NP", "VP"}
    return _shares_labels(after, before) and after.total() <= 0.75 * before.total()


def _shares_labels(counts: Counter[str], labels: Collection[str]) -> bool:
    return 2 * sum(count for label, count in counts.items() if label in labels) >= counts.total() > 0


def _label_counts(column: Sequence[str]) -> Counter[str]:
    return Counter((tag[2:] if looks_like_tag(tag) else tag).upper() for tag in column if tag not in _OUTSIDE)


def _spans(column: Sequence[str]) -> list[LabelledRange]:
    def clean(tag: str) -> str:
        return OUTSIDE if tag in _OUTSIDE else f"{tag[0]}-{tag[2:]}" if looks_like_tag(tag) else f"I-{tag}"

    return spans_from_tags([clean(tag).upper() for tag in column])
