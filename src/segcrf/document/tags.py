"""Reading tags as people type them: as they were meant, or not at all."""

import re
from collections import Counter
from collections.abc import Collection, Iterable
from typing import NamedTuple

from segcrf.document.schemes import OUTSIDE, SCHEMES
from segcrf.document.spans import MAX_LABEL_LENGTH
from segcrf.errors import SegcrfError, brief, suggest

UNNAMED_LABEL = "ENTITY"
"""The label of spans that are tagged with a bare `B` and `I`."""

EACH_TOKEN = "each-token"
"""The scheme in which every token is a span of its own tag, as parts of speech are."""

# After a plain hyphen, a label such as `,` or `-LRB-` is taken as written.
_SEPARATOR = r"(?:-(?=(?:[^\w\s]+|_|-\w+-)$)|\s*[-_.:\u2010-\u2015\u2212]+\s*|\s+)"
PREFIXED = re.compile(rf"(?P<prefix>[BIESLUM])(?:{_SEPARATOR}(?P<label>.*))?", re.IGNORECASE)
_SEVERAL_TAGS = re.compile(r"\S[\s,;|]+['\"]?([BI]-\w|O([\s,'\"]|$))")
_SUFFIXED = re.compile(r"(?P<label>.+)[-_](?P<prefix>[BIESLUM])", re.IGNORECASE)
_NOT_A_LABEL = re.compile(r"[\W_]*|[-+]?[\d.]+|[o0]+|[o0][-_].*", re.IGNORECASE)
_OUTSIDE_SPELLINGS = frozenset("Oo0")


class TagError(SegcrfError):
    """A tag that cannot be read. `tag` holds it, so that a reader can name its line."""

    def __init__(self, tag: object, reason: str) -> None:
        super().__init__(f"Cannot read the tag {brief(tag)}: {reason}.")
        self.tag = tag

    def __reduce__(self) -> tuple[type, tuple[object, ...]]:
        return SegcrfError, self.args


class TagReading(NamedTuple):
    """How a set of tags was read.

    Attributes:
        clean: From each tag as written to `O` or `PREFIX-label`; a plain label gets the prefix `I`.
        repairs: From each tag that was mistyped or in doubt to what it was taken for.
        is_plain: Whether the tags are labels with no prefix.
    """

    clean: dict[str, str]
    repairs: dict[str, str]
    is_plain: bool

    @property
    def warning(self) -> str:
        """The repairs in words; empty if there were none."""
        shown = [f"{written!r} as {meant!r}" for written, meant in list(self.repairs.items())[:8]]
        rest = f", and {len(self.repairs) - len(shown)} more" if len(self.repairs) > len(shown) else ""
        return f"Read the tag {', '.join(shown)}{rest}." if shown else ""


def read_tags(tags: Iterable[str], scheme: str | None = None) -> TagReading:
    """Decide what each tag means, from all the tags of a corpus or a `Counter` of them.

    Only the company that a tag keeps tells `S-CLASS` the label from a `CLASS` of one token. Labels that differ only in
    letter case become the commonest of them.

    Args:
        scheme: One of `SCHEMES`, `plain` or `each-token`, in place of that decision.

    Raises:
        TagError: A tag is a number, has no label, or lacks the prefix that the others have.
    """
    if scheme not in (None, *(known := (*SCHEMES, "plain", EACH_TOKEN))):
        raise SegcrfError(f"Unknown tag scheme {scheme!r}. {suggest(str(scheme), known)}")
    written = tags if isinstance(tags, Collection) else list(tags)
    for tag in written:
        if not isinstance(tag, str):
            raise TagError(tag, "it is not a string. Name numbered tags with --label-names")
    counts = Counter(written)
    for tag in counts:
        if len(tag) > MAX_LABEL_LENGTH:
            raise TagError(tag, f"it is over {MAX_LABEL_LENGTH} characters long")
        if _SEVERAL_TAGS.search(tag):
            raise TagError(tag, "it is several tags. Give one tag a token, and nested spans a column for each layer")
    if scheme == EACH_TOKEN:
        return TagReading({tag: tag if tag == OUTSIDE else f"B-{tag}" for tag in counts}, {}, is_plain=False)
    inside = [tag for tag in counts if tag.strip() not in _OUTSIDE_SPELLINGS]
    found = (pattern for pattern in (PREFIXED, _SUFFIXED) if _is_scheme(inside, pattern))
    pattern = None if scheme == "plain" else next(found, PREFIXED if scheme else None)
    parts = {tag: _split(tag, pattern) for tag in inside}
    label_counts: Counter[str] = Counter()
    for tag, (_, label) in parts.items():
        label_counts[label] += counts[tag]
    # Of spellings that are equally common, capitals win: they sort first.
    ranked = sorted(label_counts, key=lambda label: (-label_counts[label], label))
    spelling = {label.casefold(): label for label in reversed(ranked)}

    clean = dict.fromkeys(counts, OUTSIDE)
    clean |= {tag: f"{prefix}-{spelling[label.casefold()]}" for tag, (prefix, label) in parts.items()}
    meant = clean if pattern else {tag: read.removeprefix("I-") for tag, read in clean.items()}
    return TagReading(clean, {tag: read for tag, read in meant.items() if read != tag}, is_plain=not pattern)


def _is_scheme(tags: Collection[str], pattern: re.Pattern[str]) -> bool:
    """Whether the letters that `pattern` finds mark places in a span, and are not just part of some label."""
    matches = [pattern.fullmatch(tag.strip()) for tag in tags]
    found = {(match["prefix"].upper(), (match["label"] or "").casefold()) for match in matches if match}
    prefixes = {prefix for prefix, _ in found}
    labels = {label for _, label in found}
    if pattern is _SUFFIXED:  # `TYPE_B` is a likely label, so more proof is needed.
        return len(labels) < len(found) and "B" in prefixes
    plain = {tag.strip().casefold() for tag, match in zip(tags, matches, strict=True) if not match}
    # `E-MAIL` with no beginning before it would be no sound tag, so it is a label.
    return bool(
        prefixes & {"B", "I"} or len(labels) < len(found) or labels & plain or (prefixes & {"S", "U"} and not plain)
    )


def _split(tag: str, pattern: re.Pattern[str] | None) -> tuple[str, str]:
    prefix, label = "I", tag.strip()
    if pattern:
        match = pattern.fullmatch(label)
        if not match:
            raise TagError(tag, "other tags have a prefix, such as B- or I-, and this one has none. Correct it")
        prefix, label = match["prefix"].upper(), UNNAMED_LABEL if match["label"] is None else match["label"]
    elif label.isdecimal():
        raise TagError(tag, "it is a number. Name numbered tags with --label-names")
    if _NOT_A_LABEL.fullmatch(label) and not (pattern and re.fullmatch(r"\d+|[\W_]+", label)):
        raise TagError(
            tag, "it names no label. Write O for a token outside every span; for parts of speech, pass --each-token"
        )
    return prefix, label
