"""Learning from a corpus's tokens how its text was split."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from segcrf.document.characters import CAPITAL, LETTER, MARK, WORD, simplify

JOINING_MARKS = "&'+,-./:=@_"
JOINTS = tuple(left + mark + right for mark in JOINING_MARKS for left in "a0" for right in "a0")
PREFIXES = ("#a", "@a", "#0", "$0", "+0", "-0", ".0")
SUFFIXES = ("0%",)
RUNS = ("..", "--", "!!", "??", "''", "``")

# Each form, whole and then split, in a text of tokens between spaces.
_FORMS = {
    "acronym": (rf" (?:{LETTER}\.){{2,8}} ", rf" {LETTER} ?\. ?{LETTER} \. "),
    "initial": (rf" {CAPITAL}\. (?!\n)", rf" {CAPITAL} \. (?!\n)"),
    "address": (r" https?://\w", r" https? (?:: ?/|://)"),
    "emoticon": (r" [:;]-?[()DP] ", r" [:;] (?:- )?[)] "),
}
SHAPES = frozenset((*JOINTS, *PREFIXES, *SUFFIXES, *RUNS, *_FORMS, "word"))

_SAMPLE_TOKENS = 300_000
MAX_ENTRIES = 300
# Habits are stored as text, so a word that is rarer than this is not learnt: it could be somebody's name.
_FEWEST_USES = 5
# A corpus that keeps the full stop on some abbreviations would keep it on these.
_USUAL_ABBREVIATIONS = frozenset(
    "Assn Ave Bros Capt Co Col Corp Dept Ft Gen Gov Inc Intl Jr Lt Ltd Mfg Mt Rep Rev Sen Sgt Sr Univ".split()  # noqa: SIM905
)


@dataclass(frozen=True)
class Habits:
    """What the `words` tokeniser keeps together. The defaults cut finely, so that almost anything can be a span.

    Attributes:
        whole: The `SHAPES` that stay one token. In these `a` is a letter and `0` a digit, so `a-a` keeps
            `well-known` whole. Without `word`, every character is a token.
        clitics: Tokens with an apostrophe that are split from a word's end (`'s`, `n't`) or its start (`l'`).
        abbreviations: Words that keep a full stop after them.
    """

    whole: frozenset[str] = frozenset({"word", "0.0", "0,0", "a'a", "..", "--", "acronym", "address"})
    clitics: frozenset[str] = frozenset({"'s", "n't", "'re", "'ve", "'ll", "'d", "'m"})
    abbreviations: frozenset[str] = frozenset({"Mr", "Mrs", "Ms", "Dr", "Prof", "St"})


def learn_habits(sentences: Iterable[Sequence[str]]) -> Habits:
    """Count how these tokens were split. Whatever they do not show keeps its default."""
    text = simplify("".join(_sample(sentences)))
    if _is_by_character(text):
        return Habits(frozenset(), frozenset(), frozenset())
    default = Habits()
    whole = {shape for shape, counts in _count_shapes(text) if _stays_whole(*counts, default=shape in default.whole)}
    return Habits(frozenset({"word", *whole}), _learn_clitics(text, default), _learn_abbreviations(text, default))


def _sample(sentences: Iterable[Sequence[str]]) -> Iterator[str]:
    """Write sentences as lines, with a space on both sides of every token."""
    seen = 0
    for tokens in sentences:
        yield f" {' '.join(tokens)} \n"
        seen += len(tokens)
        if seen >= _SAMPLE_TOKENS:
            return


def _count_shapes(text: str) -> Iterator[tuple[str, tuple[int, int]]]:
    """Give each shape with how often it is inside a token, and how often it is spread over several."""
    outline = re.sub(r"\d+", "0", re.sub(f"{LETTER}+", "a", text))
    joints = Counter(re.findall(f"(?=([a0] ?[{re.escape(JOINING_MARKS)}] ?[a0]))", outline))
    for shape in JOINTS:
        yield shape, (joints[shape], joints[" ".join(shape)])
    for shape in (*PREFIXES, *RUNS):
        yield shape, (outline.count(f" {shape}"), outline.count(f" {' '.join(shape)}"))
    for shape in SUFFIXES:
        yield shape, (outline.count(f"{shape} "), outline.count(f"{' '.join(shape)} "))
    for shape, (together, apart) in _FORMS.items():
        yield shape, (_count(together, text), _count(apart, text))


def _stays_whole(together: int, apart: int, *, default: bool) -> bool:
    # The evidence is lopsided. A corpus that splits hyphens has next to none inside its tokens, but one that keeps
    # them still has every dash that stood between spaces.
    if together:
        return 4 * together >= apart
    return default and apart < 5


def _is_by_character(text: str) -> bool:
    """Whether even runs of digits and of Latin letters are split, as in many Chinese corpora."""
    unmarked = text.replace(MARK, "")
    together, apart = _count(f" {WORD}{WORD}", unmarked), _count(f" {WORD}(?= {WORD} )", unmarked)
    return apart >= 20 and 1000 * together < apart


def _learn_clitics(text: str, default: Habits) -> frozenset[str]:
    # Few sentences have an apostrophe.
    lower = "\n".join(line for line in text.lower().split("\n") if "'" in line)
    alone = Counter(re.findall(rf" (n't|'{LETTER}{{1,3}}|{LETTER}{{1,2}}')(?= )", lower))
    # One or two letters give no word away.
    repeated = (clitic for clitic, count in alone.most_common(MAX_ENTRIES // 10) if count > 1)
    candidates = default.clitics | {clitic for clitic in repeated if len(clitic) <= 3 or alone[clitic] >= _FEWEST_USES}
    margins = {clitic: alone[clitic] - _count(_not_alone(clitic), lower) for clitic in candidates}
    # A usual clitic that this corpus lacks goes the way of the others.
    usual = sum(margins[clitic] for clitic in default.clitics) >= 0
    return frozenset(
        clitic
        for clitic, margin in margins.items()
        if margin > 0 or (margin == 0 and usual and clitic in default.clitics)
    )


def _not_alone(clitic: str) -> str:
    """Match a clitic that is still on its word, or that is cut in two."""
    before, after = clitic.split("'")
    if not after:
        return f" {before}(?:'\\w| ' )"
    return f"(?<=\\w){before}(?:'| ' ){after} "


def _learn_abbreviations(text: str, default: Habits) -> frozenset[str]:
    together = Counter(re.findall(r" (\w{1,12}+)(?=\. (?!\n))", text))
    apart = Counter(re.findall(r" (\w{1,12}+)(?= \. (?!\n))", text))
    final = Counter(re.findall(r" (\w{1,12}+)(?= \. \n)", text))
    kept = [word for word, count in together.most_common() if count > apart[word] + final[word]]
    usual = default.abbreviations | (_USUAL_ABBREVIATIONS if kept else frozenset())
    learnt = [word for word in kept if together[word] >= _FEWEST_USES or word in usual or re.fullmatch(r".|\d\d", word)]
    unrefuted = [word for word in sorted(usual) if not apart[word] and (kept or apart.total() < 5)]
    return frozenset((unrefuted + learnt)[:MAX_ENTRIES])


def _count(pattern: str, text: str) -> int:
    return len(re.findall(pattern, text))
