"""Deciding what each column of a column file holds."""

from collections import Counter
from collections.abc import Sequence
from itertools import groupby, pairwise

from segcrf.corpus.layout import CLEAN_TAG, Layout, looks_like_tag
from segcrf.corpus.options import split_names
from segcrf.corpus.sample import Sample, take_sample
from segcrf.errors import SegcrfError

SAMPLE_LINES = 10_000
MAX_COLUMNS = 1000
_ASK = "Name each column with --columns, such as token,_,tag."


def detect_layout(
    lines: Sequence[str],
    name: str,
    *,
    columns: str | Sequence[str] | None = None,
    format: str | None = None,
    need_tag: bool = True,
) -> Layout:
    """Work out the layout from the first lines of a column or CSV file.

    Args:
        lines: Without their line ends. `SAMPLE_LINES` are plenty, and fewer will do.
        name: The file's, for messages.
        columns: The names that the user gave, if any.
        format: `conll`, `csv`, or None for either.
        need_tag: If false the tag column may be missing, even when `columns` names one.
    """
    sample = take_sample(lines[:SAMPLE_LINES], format, named_csv=name.lower().endswith((".csv", ".csv.gz")))
    try:
        if len(sample.columns) > MAX_COLUMNS:
            raise SegcrfError(f"the rows have more than {MAX_COLUMNS} columns. A column file has one token a line.")
        if columns is not None:
            names = _check_names(list(split_names(columns)), len(sample.columns), need_tag)
        else:
            names = _guess_names(sample, need_tag) if sample.columns else ["token", "tag"]
    except SegcrfError as error:
        raise SegcrfError(f"{name}: {error}") from None
    plain_tags: set[str] = set()
    if sample.columns:
        _name_groups(names, sample)
        if "tag" in names:
            plain_tags = {tag for tag in set(sample.columns[names.index("tag")]) if tag and not looks_like_tag(tag)}
    return Layout(sample.separator, tuple(names), sample.quoted, sample.preamble, frozenset(plain_tags), sample.doubt)


def _check_names(names: list[str], width: int, need_tag: bool) -> list[str]:
    given = f"--columns {','.join(names)}"
    for needed in ("token", "tag") if need_tag else ("token",):
        if needed not in names:
            raise SegcrfError(f"{given} names no {needed!r} column. {_ASK}")
    for name, count in Counter(names).items():
        if count > 1 and name != "_":
            raise SegcrfError(f"{given} names {name!r} twice. Write _ for a column to ignore.")
    if not need_tag and "tag" in names and width == len(names) - 1:
        names.remove("tag")
    if width and width != len(names):
        raise SegcrfError(f"{given} names {len(names)} columns, and the rows have {width}. Write _ for one to ignore.")
    return names


def _guess_names(sample: Sample, need_tag: bool) -> list[str]:
    columns = sample.columns
    filled = [index for index, column in enumerate(columns) if any(column)]
    words = [index for index in filled if sample.headings[index] == "token" or not _is_counter(sample, index)]
    words = words or filled[:1]
    tags = [index for index in words if _tag_share(columns[index]) >= 0.5 and sample.headings[index] != "token"]
    if tags == words and (
        len(tags) > 1 or tags == filled
    ):  # One has to be the tokens, however much like tags they look.
        tags.remove(min(tags, key=lambda index: _tag_share(columns[index])))
    words = [index for index in words if index not in tags]
    named = [index for index in filled if sample.headings[index] == "tag"]
    tags = [index for index in tags if index in named] or tags or named

    if need_tag and not tags and sample.malformed >= len(columns[0]):
        raise SegcrfError(
            "this looks like text with no labels: its lines differ in length, and no column has tags. A corpus needs "
            "a token and its tag on each line, or JSON Lines with spans."
        )
    names = ["_"] * len(columns)
    if tags or need_tag:
        tag = _choose_layer(columns, tags) if tags else _plain_tag_column(columns, filled, words)
        names[tag] = "tag"
        words = [index for index in words if index != tag] or [index for index in filled if index != tag][-1:]
    if not words or (len(columns[0]) >= 5 and all(map(CLEAN_TAG.fullmatch, columns[words[0]]))):
        raise SegcrfError("the rows have tags but no tokens. A corpus needs a column of each.")
    token = _token_column(sample, words)
    if 2 * sum(cell.count(" ") >= 2 for cell in columns[token]) > len(columns[token]):
        raise SegcrfError(
            "the rows seem to hold whole texts, and a column file has one token a row. Save texts as JSON Lines; "
            "or, if these are tokens, say so with --columns."
        )
    names[token] = "token"
    return names


def _is_counter(sample: Sample, index: int) -> bool:
    """Whether a column numbers the tokens, sentences or documents, or holds some other number."""
    column = sample.columns[index]
    return (
        sample.headings[index] in ("sentence", "document")
        or all(cell.replace(".", "").replace("-", "").isdecimal() for cell in column if cell)
        or _count_groups(column) > 0
    )


def _count_groups(column: Sequence[str]) -> int:
    """Count the ids in a column that has one on every row of a group or on its first alone; 0 for any other."""
    ids = [cell for cell, _ in groupby(filter(None, column))]
    if not column[0] or len(ids) == len(column) or len(ids) != len(set(ids)):
        return 0
    return len(ids) if all(any(map(str.isdecimal, cell)) and cell[:2] not in ("B-", "I-") for cell in ids) else 0


def _tag_share(column: Sequence[str]) -> float:
    """Say how much like tags the cells look, from 0 to 1. `O` counts double, since labels need no prefix."""
    counts = Counter(filter(None, column))
    share = sum(count for cell, count in counts.items() if looks_like_tag(cell)) / counts.total()
    return max(share, min(2 * counts["O"] / counts.total(), 0.9))


def _choose_layer(columns: Sequence[Sequence[str]], tags: list[int]) -> int:
    """Take the last tag column, unless it is a sparser layer with the labels of the one before."""
    chosen = tags[0]
    for index in tags[1:]:
        before, after = _label_counts(columns[chosen]), _label_counts(columns[index])
        if after:
            shared = sum(count for label, count in after.items() if label in before)
            inner = 2 * shared >= after.total() and after.total() <= 0.75 * before.total()
        else:  # With no label to compare, only chunks are known to come before the entities.
            inner = bool(before) and not before.keys() & {"NP", "VP"}
        chosen = chosen if inner else index
    return chosen


def _label_counts(column: Sequence[str]) -> Counter[str]:
    return Counter(
        (tag[2:] if looks_like_tag(tag) else tag).upper() for tag in column if tag not in ("O", "o", "0", "", "-", "_")
    )


def _plain_tag_column(columns: Sequence[Sequence[str]], filled: list[int], words: list[int]) -> int:
    """Find tags that have no prefix and no `O`, or are numbers: the last column, unless it looks like the tokens."""
    if len(filled) < 2:
        raise SegcrfError(
            "the rows have one column, so there are no tags. A corpus needs a token and its tag on each line, "
            "or JSON Lines with spans."
        )
    last = filled[-1]
    variety = max((len(set(columns[index])) for index in words if index != last), default=0)
    if not variety or (last in words and len(set(columns[last])) > variety):
        raise SegcrfError(f"no column looks like tags such as B-PER and O. {_ASK}")
    return last


def _token_column(sample: Sample, words: list[int]) -> int:
    for index in words:
        if sample.headings[index] == "token" and not _repeats_a_text(sample.columns[index]):
            return index
    variety = [len(set(sample.columns[index])) for index in words]
    if max(variety) > 2 * variety[0]:
        other = words[variety.index(max(variety))]
        raise SegcrfError(f"the tokens could be in column {words[0] + 1} or in column {other + 1}. {_ASK}")
    return words[0]


def _repeats_a_text(column: Sequence[str]) -> bool:
    return 2 * sum(before == after and " " in after for before, after in pairwise(column)) > len(column)


def _name_groups(names: list[str], sample: Sample) -> None:
    """Name the unnamed columns whose ids group the rows into sentences and documents."""
    for index, heading in enumerate(sample.headings):
        if heading in ("sentence", "document") and names[index] == "_" and heading not in names:
            names[index] = heading
    groups = {
        index: _count_groups(sample.columns[index]) for index in range(names.index("token")) if names[index] == "_"
    }
    finest = max(groups, key=groups.__getitem__, default=None)
    # Where blank lines outnumber the ids, they are what ends a sentence.
    if finest is not None and groups[finest] > sample.breaks and "sentence" not in names:
        names[finest] = "sentence"
