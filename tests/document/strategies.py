from hypothesis import strategies as st

_AWKWARD = [
    *" \n\t\x1c\xa0\u200b\u200d\u0301\ufe0f\ud800.,'’-#@%:米ก้ำ🙂🇵ʰ□",
    *["a", "A", "7", "n't", "'s", "St", "http://", "www."],
]
texts = st.lists(st.sampled_from(_AWKWARD) | st.characters(), max_size=30).map("".join)


def cross(first, second):
    return first[0] < second[0] < first[1] < second[1] or second[0] < first[0] < second[1] < first[1]


def any_ranges(length, labels=st.sampled_from("XY")):  # noqa: B008
    edges = st.sets(st.integers(0, length), min_size=2, max_size=2).map(sorted)
    return st.lists(st.builds(lambda pair, label: (*pair, label), edges, labels), max_size=5, unique=True)


def nested_ranges(length, labels=st.sampled_from("XY")):  # noqa: B008
    """Ranges in no order, of which any may hold another or share its bounds."""
    return any_ranges(length, labels).map(
        lambda drawn: [each for at, each in enumerate(drawn) if not any(cross(each, other) for other in drawn[:at])]
    )
