"""Checking the parts of a `Document`, and putting each in its one normal form."""

import sys
from collections.abc import Iterable, Mapping, Set
from numbers import Integral, Real
from operator import index
from typing import Any, TypeAlias

from segcrf.document.nesting import first_crossing, is_flat, outer_first
from segcrf.document.offsets import check_size
from segcrf.document.spans import MAX_LABEL_LENGTH, LabelledRange, Span
from segcrf.errors import SegcrfError, brief

FeatureValue: TypeAlias = str | bool | int | float
Features: TypeAlias = Mapping[str, FeatureValue]


class _FrozenFeatures(dict[str, FeatureValue]):
    """A read-only `dict`; unlike a mapping proxy it can be pickled and written as JSON."""

    __slots__ = ()

    def _refuse(self, *arguments: object, **keywords: object) -> Any:
        raise TypeError("A Document is immutable, and so are its features.")

    __setitem__ = __delitem__ = __ior__ = clear = pop = popitem = setdefault = update = _refuse

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (dict(self),)


def check_tokens(tokens: Iterable[str]) -> tuple[str, ...]:
    if isinstance(tokens, str):
        raise TypeError("Tokens must be a list of strings, not one string. For raw text use Document.from_text.")
    if isinstance(tokens, Set):
        raise SegcrfError("Tokens must be a list: a set has no order.")
    result = as_tuple(tokens, "tokens")
    check_size(tokens=len(result))
    if not (all(result) and set(map(type, result)) <= {str}):
        for position, token in enumerate(result):
            if not isinstance(token, str) or not token:
                raise SegcrfError(f"Token {position} is {brief(token)}. Every token must be a string, and not empty.")
    return result


def check_ranges(spans: Iterable[LabelledRange | Span], length: int, *, in_tokens: bool) -> list[LabelledRange]:
    """Hold each span to a length in tokens or in code points."""
    ranges = []
    for span in as_tuple(spans, "spans"):
        if isinstance(span, Span):
            span = (*span.token_span, span.label) if in_tokens else span[:3]
        try:
            first, last, label = span
            start, end = _whole_number(first), _whole_number(last)
        except (TypeError, ValueError):
            raise SegcrfError(f"A span must be (start, end, label), with whole numbers: got {brief(span)}.") from None
        if not isinstance(label, str) or not label.strip():
            raise SegcrfError(f"The span {brief(span)} has no label. A label is a string, and not empty.")
        if len(label) > MAX_LABEL_LENGTH:
            raise SegcrfError(f"The label {brief(label)} is over {MAX_LABEL_LENGTH} characters long.")
        if start >= end:
            fault = "empty" if start == end else "reversed"
            raise SegcrfError(f"The span {span} is {fault}. Its end is the position after its last one.")
        if start < 0 or end > length:
            raise SegcrfError(f"The span {span} lies outside the {length} {'tokens' if in_tokens else 'characters'}.")
        ranges.append((start, end, sys.intern(str(label))))
    return ranges


def check_nested(ranges: Iterable[LabelledRange]) -> tuple[LabelledRange, ...]:
    """Sort the spans and collapse exact duplicates. One may lie inside another, but not cross it."""
    result = tuple(sorted(set(ranges), key=outer_first))
    if not is_flat(result) and (crossing := first_crossing(result)):
        first, second = crossing
        raise SegcrfError(f"The spans {first} and {second} cross: neither lies inside the other. Correct or drop one.")
    return result


def check_sentence_starts(starts: Iterable[int], length: int, ranges: Iterable[LabelledRange]) -> tuple[int, ...]:
    given = as_tuple(starts, "sentence_starts")
    try:
        inner = {_whole_number(start) for start in given} - {0}
    except TypeError:
        raise SegcrfError(f"Sentence starts must be token indices: got {brief(given)}.") from None
    if not inner:
        return (0,) if length else ()
    if outside := [start for start in inner if not 0 < start < length]:
        raise SegcrfError(f"The sentence start {min(outside)} lies outside the {length} tokens.")
    for span in ranges:
        if crossed := inner.intersection(range(span[0] + 1, span[1])):
            raise SegcrfError(
                f"The span {span} crosses the sentence start at token {min(crossed)}. "
                "Split the span, or join the sentences."
            )
    return (0, *sorted(inner))


def check_features(features: Iterable[Features] | None, length: int) -> tuple[Features, ...] | None:
    if features is None:
        return None
    rows = as_tuple(features, "features")
    if len(rows) != length:
        raise SegcrfError(f"There are features for {len(rows)} tokens, but {length} tokens. Give one dict a token.")
    return tuple(_check_row(row, position) for position, row in enumerate(rows))


def check_labels(labels: Iterable[str] | None) -> frozenset[str] | None:
    if labels is None:
        return None
    given = as_tuple(labels, "annotated_labels")
    if not all(isinstance(label, str) and label for label in given):
        raise SegcrfError(f"annotated_labels must be a list of labels: got {brief(given)}.")
    return frozenset(given)


def as_tuple(values: Iterable[Any], name: str) -> tuple[Any, ...]:
    """Take any iterable as a list, but for those that would be misread: a string by letter, a dict by key."""
    if type(values) not in (list, tuple) and (
        isinstance(values, str | bytes | Mapping) or not isinstance(values, Iterable)
    ):
        raise SegcrfError(f"{name} must be a list: got {brief(values)}.")
    return tuple(values)


def _whole_number(value: Any) -> int:
    if isinstance(value, bool):
        raise TypeError
    return index(value)


def _check_row(row: Features, position: int) -> Features:
    if isinstance(row, _FrozenFeatures):
        return row
    if not isinstance(row, Mapping) or not all(isinstance(name, str) for name in row):
        raise SegcrfError(f"The features of token {position} must be a dict with string keys: got {brief(row)}.")
    return _FrozenFeatures({name: _check_value(value, name, position) for name, value in row.items()})


def _check_value(value: object, name: str, position: int) -> FeatureValue:
    if isinstance(value, str | bool):
        return value
    if isinstance(value, Real):
        number = int(value) if isinstance(value, Integral) else float(value)
        if abs(number) <= sys.float_info.max:  # False of NaN too.
            return number
    if getattr(value, "dtype", None) == "bool" and getattr(value, "shape", None) == ():  # NumPy's own boolean.
        return bool(value)
    raise SegcrfError(
        f"The feature {name!r} of token {position} is {brief(value)}. Use a string, a boolean or a finite number."
    )
