"""One regular expression for a token of simplified text, built from a corpus's habits.

A failed alternative reads no further than the token that is then matched, or a fixed distance, so a text is cut in
linear time. Groups repeat a bounded number of times, since `re` takes memory for each, and never possessively,
which it gets wrong before Python 3.11.5.
"""

import re
from collections.abc import Iterable, Iterator
from itertools import groupby

from segcrf.document.characters import CAPITAL, HALF_FLAG, JOINER, LETTER, MARK, PICTURE, WORD
from segcrf.document.habits import JOINING_MARKS, PREFIXES, RUNS, Habits

_AFTER = {"a": r"(?<!\d)", "0": r"(?<=\d)"}
_BEFORE = {"a": f"(?={LETTER})", "0": r"(?=\d)"}
_WORD_ENDS = f"(?!{WORD})"
# After a full stop whose space is missing, as in `Berg.He`. Not in an email address.
_SMALL = "[a-zß-öø-ÿа-я]"
_NEW_WORD = rf"(?={CAPITAL})(?:(?<={_SMALL}{{2}}\.)|(?=.{_SMALL}))(?![\w.]{{0,64}}+@)"
_STOP_ENDS = f"(?:{_WORD_ENDS}|{_NEW_WORD})"

# One character as a reader sees it: a letter with its marks, a flag, or a whole emoji sequence.
_MARKS = f"{MARK}*+(?:{JOINER}{PICTURE}?{MARK}*+){{0,255}}"
_CLUSTER = rf"(?:{HALF_FLAG}{{2}}|\S){_MARKS}"
# Most tokens are plain words and punctuation that no habit can change, so these are tried first.
_COMMON = rf'[A-Za-z0-9]++(?![^ )"])|\S(?![^ ])|[A-Za-z]++(?=[,;!?] )|[,()"](?![{MARK}{JOINER}])'
_FORMS = {
    "address": r"(?:https?://|www\.)(?:[-!#$%&'()*+,.:;=?@~]{0,4}+[\w/]++){1,255}",
    "emoticon": rf"(?<!\S)[:;]-?[()DP]{_WORD_ENDS}",
}


def token_pattern(name: str, habits: Habits) -> str:
    """Match one token of the named tokeniser, as the only group."""
    if name == "whitespace":
        return r"(\S++)"
    if name == "chars" or "word" not in habits.whole:
        return f"({_CLUSTER})"
    forms = [pattern for shape, pattern in _FORMS.items() if shape in habits.whole]
    runs = [f"{re.escape(run[0])}{{2,}}+{_MARKS}" for run in RUNS if run in habits.whole]
    rest = "|".join([*forms, *_clitics(habits), _word(habits), *runs, _CLUSTER])
    return rf"(?=\S)({_COMMON}|{rest})"


def _clitics(habits: Habits) -> Iterator[str]:
    if endings := _any_case(clitic for clitic in habits.clitics if not clitic.endswith("'")):
        yield endings + _WORD_ENDS
    if beginnings := _any_case(clitic for clitic in habits.clitics if clitic.endswith("'")):
        yield f"{beginnings}(?![{MARK}{JOINER}])(?={LETTER})"
    # Only `n't` takes a letter from the word before it.
    if "n't" in habits.clitics:
        yield f"[A-Za-z]{{1,12}}(?=[Nn]'[Tt]{_WORD_ENDS})"


def _word(habits: Habits) -> str:
    part = f"{WORD}++"
    if abbreviations := "|".join(_after_abbreviations(habits)):
        part += rf"(?:\.{_STOP_ENDS}(?!\.\.)(?:{abbreviations}))?"
    if "acronym" in habits.whole:
        part = rf"(?:(?:{LETTER}\.){{2,8}}{_STOP_ENDS}|{part})"
    joints = _joints(habits)
    prefixes = "|".join(re.escape(shape[0]) + _BEFORE[shape[1]] for shape in PREFIXES if shape in habits.whole)
    return "".join(
        [
            rf"(?:(?<![\w.)])(?:{prefixes}))?" if prefixes else "",
            part,
            f"(?:{joints}{part}){{0,255}}" if joints else "",
            rf"(?:(?<=\d)%{_MARKS})?" if "0%" in habits.whole else "",
        ]
    )


def _after_abbreviations(habits: Habits) -> Iterator[str]:
    """Look back from a full stop. A look-behind has one width, so there is one for each length of word."""
    if "initial" in habits.whole:
        yield rf"(?<=(?<!{WORD}){CAPITAL}\.)"
    for _, words in groupby(sorted(sorted(habits.abbreviations), key=len), key=len):
        yield rf"(?<=(?<!{WORD})(?:{'|'.join(map(re.escape, words))})\.)"


def _joints(habits: Habits) -> str:
    """Match a mark that holds two parts of one word together."""
    joints = [
        f"{_AFTER[left]}[{re.escape(marks)}]{_BEFORE[right]}"
        for left in "a0"
        for right in "a0"
        if (marks := "".join(mark for mark in JOINING_MARKS if left + mark + right in habits.whole))
    ]
    if not joints:
        return ""
    endings = _any_case(clitic for clitic in habits.clitics if clitic.startswith("'"))
    not_clitic = f"(?!{endings}{_WORD_ENDS})" if endings else ""
    return rf"(?=\S{WORD})(?!\.{_NEW_WORD}){not_clitic}(?:{'|'.join(joints)})"


def _any_case(words: Iterable[str]) -> str:
    choices = "|".join(map(re.escape, sorted(words)))
    return f"(?i:{choices})" if choices else ""
