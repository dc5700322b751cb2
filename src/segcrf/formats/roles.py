"""Whether a table has one token a row, and what each of its columns holds."""

import logging
import re
from collections import Counter
from collections.abc import Sequence
from itertools import groupby

from segcrf.errors import SegcrfError
from segcrf.formats.cells import CLEAN_TAG, looks_like_tag
from segcrf.formats.layers import NO_TAG, choose_layers, possible_layers
from segcrf.formats.table import Table

logger = logging.getLogger(__name__)

_ASK = "Name each column with --columns, such as token,_,tag."
# Unlike a word of prose: `PER`, `StreetName`, a small number or a mark. But `B-52` is a word.
_CODE = re.compile(r"(?![A-Z]-\d)([\w/=.-]+[A-Z][\w$-]*|[A-Z]\$?|\d{1,3}|[^\w\s]+)")


def holds_tokens(table: Table, *, is_corpus: bool) -> bool:
    """Whether there is evidence of a token on each row: a header, tags, or a column of labels in regular rows."""
    columns, roles = table.columns, table.roles
    if not columns:
        return bool(table.header and table.preamble and "token" in table.header.roles)
    if "token" in roles:
        return table.regularity >= 0.5 and not _are_texts(columns[roles.index("token")], 2)
    headings = table.header.roles if table.header else []
    if any(_are_texts(column, 1 if headings[at : at + 1] == ["text"] else 2) for at, column in enumerate(columns)):
        return False
    rows, is_regular = len(columns[0]), table.regularity >= 0.9
    has_sentences = is_regular and 0 < table.breaks <= rows / 2
    if has_sentences and rows >= 5 and not {".", ",", "。", "，"}.isdisjoint(columns[0]):
        return True  # Tokens, whether or not they have tags.
    if len(columns) == 1 or table.regularity < 0.5:
        return False
    has_labels = _are_labels(columns[-1], columns[:-1])
    if any(map(_proves_tags, columns)) or (has_labels and has_sentences):
        return True
    # What is left could be a list such as `Austin TX`. It is a table between tabs, or where labels are wanted.
    has_tag = any(re.fullmatch(r"O|[BIS]-\D.*", cell) for column in columns for cell in column)
    if is_regular and table.separator == "\t" and "text" not in roles and (has_tag or (has_labels and rows > 1)):
        return True
    return is_corpus and (has_tag or (has_labels and rows >= len(columns) - 1))


def name_columns(table: Table, given: Sequence[str], *, wants_tags: bool) -> tuple[str, ...]:
    """Check the names that were given, or else work them out. Plain tags with no `O` are found only if wanted."""
    if not table.columns:
        return tuple(given) or ("token", "tag")
    if not given and 0 < len(table.declared) <= len(table.columns):  # `tag` adds columns after them.
        given = table.declared + ["_"] * (len(table.columns) - len(table.declared))
    names = _check_names(list(given), len(table.columns), wants_tags) if given else _guess_names(table, wants_tags)
    if wants_tags and not given:
        _warn_of_layers(table.columns, names)
    for index, role in enumerate(table.roles):
        if role in ("sentence", "document") and names[index] == "_" and role not in names:
            names[index] = role
    groups = {at: _count_groups(table.columns[at]) for at in range(names.index("token")) if names[at] == "_"}
    finest = max(groups, key=groups.__getitem__, default=None)
    # Where blank lines outnumber the ids, they are what ends a sentence.
    if finest is not None and groups[finest] > table.breaks and "sentence" not in names:
        names[finest] = "sentence"
    return tuple(names)


def _check_names(names: list[str], width: int, wants_tags: bool) -> list[str]:
    given = f"--columns {','.join(names)}"
    if "token" not in names:
        raise SegcrfError(f"{given} names no 'token' column. {_ASK}")
    for name, count in Counter(names).items():
        if count > 1 and name not in ("_", "tag"):
            raise SegcrfError(f"{given} names {name!r} twice. Write _ for a column to ignore.")
    if not wants_tags and 0 < len(names) - width <= names.count("tag"):
        absent = [at for at, name in enumerate(names) if name == "tag"][width - len(names) :]
        names = [name for at, name in enumerate(names) if at not in absent]
    if width != len(names):
        raise SegcrfError(f"{given} names {len(names)} columns, and the rows have {width}. Write _ for one to ignore.")
    return names


def _guess_names(table: Table, wants_tags: bool) -> list[str]:
    columns, roles = table.columns, table.roles
    headed = next((roles.index(role) for role in ("token", "text") if role in roles), None)
    if headed is not None and not any(columns[headed]):
        raise SegcrfError(f"column {headed + 1} is headed as the tokens, and is empty. Fill it in. Or: {_ASK}")
    filled = [index for index, column in enumerate(columns) if any(column) and index != headed]
    words = [index for index in filled if not _is_counter(columns[index], roles[index])]
    tags = [index for index in words if _tag_share(columns[index]) >= 0.5]
    if headed is None and tags == words and (len(tags) > 1 or tags == filled):
        tags.remove(min(tags, key=lambda index: _tag_share(columns[index])))  # One has to be the tokens.
    named = [index for index in filled if roles[index] == "tag"]
    tags = [index for index in tags if index in named] or tags or named
    words = [index for index in words if index not in tags] if headed is None else [headed]
    names = ["_"] * len(columns)
    if tags:
        for index in choose_layers(columns, tags):
            names[index] = "tag"
    elif wants_tags and words and filled[-1:] > words[:1] and not roles[filled[-1]]:
        last = filled[-1]
        if last in words and len(set(columns[last])) > max(len(set(columns[at])) for at in words if at != last):
            raise SegcrfError(f"no column looks like tags such as B-PER and O. {_ASK}")
        names[last] = "tag"
    free = [at for at, name in enumerate(names) if name == "_" and roles[at] in ("token", "text", "")]
    words = [at for at in words if at in free] or [at for at in filled if at in free][-1:]
    if not words or _lacks_words(columns[words[0]]):
        raise SegcrfError(f"the rows have tags but no tokens. A corpus needs a column of each. Or: {_ASK}")
    varied = max(words, key=lambda index: len(set(columns[index])))
    if len(set(columns[varied])) > 2 * len(set(columns[words[0]])):
        raise SegcrfError(f"the tokens could be in column {words[0] + 1} or in column {varied + 1}. {_ASK}")
    if _are_texts(columns[words[0]], 2):
        raise SegcrfError(
            "the rows seem to hold whole texts, and a column file has one token a row. Save texts as JSON Lines; "
            "or, if these are tokens, say so with --columns."
        )
    names[words[0]] = "token"
    return names


def _warn_of_layers(columns: Sequence[Sequence[str]], names: Sequence[str]) -> None:
    chosen = [index for index, name in enumerate(names) if name == "tag"]
    if others := [index for index in possible_layers(columns, chosen) if names[index] == "_"]:
        logger.warning(
            "Column %s is ignored, though its spans nest with those that are read. To read it too, give --columns %s.",
            " and ".join(str(index + 1) for index in others),
            ",".join("tag" if index in others else name for index, name in enumerate(names)),
        )


def _lacks_words(column: Sequence[str]) -> bool:
    """It holds tags, or the blanks of a corpus that was published without its text."""
    blanks = sum(cell in NO_TAG for cell in column if cell)
    return len(column) >= 5 and (2 * blanks > len(column) or all(map(CLEAN_TAG.fullmatch, column)))


def _are_texts(column: Sequence[str], spaces: int) -> bool:
    return 2 * sum(cell.count(" ") >= spaces for cell in column) >= len(column)


def _proves_tags(column: Sequence[str]) -> bool:
    """Prose has `B-52` and `U-turn` too, but not beside `O`, nor one label under two prefixes."""
    if 4 * sum(len(cell) == 1 or cell[1:2] in "-_" for cell in column) < len(column) or _tag_share(column) < 0.5:
        return False
    labels = Counter(tag[2:] for tag in set(map(str.upper, column)) if looks_like_tag(tag) and len(tag) > 2)
    return ("O" in column and (bool(labels) or len(column) > 2)) or any(count > 1 for count in labels.values())


def _are_labels(column: Sequence[str], others: Sequence[Sequence[str]]) -> bool:
    """Whether a column's values are codes beside words, or are few and recur."""
    values = set(column)
    are_codes = all(map(_CODE.fullmatch, values)) and any(map(str.isalnum, "".join(values)))
    are_few = 1 < len(values) <= len(column) / 3 and any(len(set(other)) > len(values) for other in others)
    return are_few or (are_codes and not "".join(map("".join, others)).isupper())


def _is_counter(column: Sequence[str], role: str) -> bool:
    """Whether a column numbers the tokens, sentences or documents, or holds some other number."""
    is_numeric = all(cell.replace(".", "").replace("-", "").isdecimal() for cell in column if cell)
    return role in ("sentence", "document") or is_numeric or _count_groups(column) > 0


def _count_groups(column: Sequence[str]) -> int:
    """Count the ids in a column that has one on every row of a group or on its first alone; 0 for any other."""
    ids = [cell for cell, _ in groupby(filter(None, column))]
    if not column[0] or len(ids) == len(column) or len(ids) != len(set(ids)):
        return 0
    return len(ids) if all(any(map(str.isdecimal, cell)) and cell[:2] not in ("B-", "I-") for cell in ids) else 0


def _tag_share(column: Sequence[str]) -> float:
    """Say how much like tags the cells look, from 0 to 1. `O` counts double, since labels need no prefix."""
    counts = Counter(filter(None, column))
    tagged, total = sum(count for cell, count in counts.items() if looks_like_tag(cell)), counts.total() or 1
    return max(tagged / total, min(2 * counts["O"] / total, 0.9))
