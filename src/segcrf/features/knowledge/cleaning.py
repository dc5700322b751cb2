"""Cleaning gazetteers: tidying raw lists, and the two filters of Zhuo et al. (2016)."""

import html
import logging
import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence

from segcrf.document import Document, Tokenizer
from segcrf.document.nesting import outermost
from segcrf.errors import SegcrfError, suggest
from segcrf.features.characters import pack_strings
from segcrf.features.knowledge.gazetteers import Gazetteers, read_gazetteer
from segcrf.features.words import describe_words
from segcrf.support.files import PathLike

logger = logging.getLogger(__name__)

_NOT_A_NAME = re.compile(r"(Category|Template|Image|File|User|Wikipedia|Portal|Help|Talk)( talk)?:|Lists? of ")
_ENTITY = re.compile(r"&#?\w+;")
_QUALIFIER = re.compile(r" \([^()]*\)(?=$|[ ,])")
# Corpora have slips, and one must not cost a list the name of a country.
_FORGIVEN = 1


def clean_gazetteer(
    files: Iterable[PathLike],
    exclude: Iterable[PathLike] = (),
    documents: Sequence[Document] | None = None,
    labels: Collection[str] = (),
    *,
    cut_commas: bool = False,
) -> list[str]:
    """Join raw lists of one kind of name into a clean one.

    Args:
        exclude: Raw lists of other kinds, whose entries are dropped.
        documents: A labelled corpus; entries that are repeatedly and mostly wrong in it are dropped.
        labels: The labels that make a match right there; by default, any.
        cut_commas: Take what follows a comma in `files` for a qualifier, as in `Tarn, Ohio`.
    """
    lists = [read_gazetteer(file) for file in files]
    entries = _distinct([name for lines in lists for name in _tidy(lines, cut_commas)])
    _report(sum(map(len, lists)), entries, "repeats, or are not names")
    if shared := {key for file in exclude for _, key in _keyed(_tidy(read_gazetteer(file)))}:
        before, entries = len(entries), [entry for entry, key in _keyed(entries) if key not in shared]
        _report(before, entries, "in lists of other kinds")
    if documents is not None:
        before, entries = len(entries), _without_false_positives(entries, documents, labels)
        _report(before, entries, "more often wrong than right in the corpus")
    return entries


def _report(before: int, left: list[str], reason: str) -> None:
    if not left:
        raise SegcrfError(f"No entry is left: the last {before:,} are {reason}. Check the lists and the options.")
    logger.info("Dropped %s of %s entries that are %s.", f"{before - len(left):,}", f"{before:,}", reason)


def _tidy(entries: Sequence[str], cut_commas: bool = False) -> list[str]:
    """Turn the lines of one raw list into names as a text would spell them."""
    names = []
    for entry in _without_stopped_copies(entries):
        name = " ".join(_ENTITY.sub(lambda match: html.unescape(match[0]), entry).split())
        name = _QUALIFIER.sub("", name)
        if cut_commas:
            name = name.partition(", ")[0].rstrip()
        if any(map(str.isalpha, name)) and not _NOT_A_NAME.match(name):
            names.append(name)
    return names


def _without_stopped_copies(entries: Sequence[str]) -> Sequence[str]:
    """Undo a list's doubling with full stops, `Tarn` and `Tarn.`. Where few are doubled, they are abbreviations."""
    copies = {f"{entry}." for entry in entries if "." not in entry}.intersection(entries)
    doubled = len(copies) > max(10, len(entries) / 4)
    return [entry for entry in entries if entry not in copies] if doubled else entries


def _distinct(entries: Sequence[str]) -> list[str]:
    """Keep the first of the entries that match the same texts."""
    first: dict[tuple[int, bool], str] = {}
    for entry, key in _keyed(entries):
        first.setdefault((key, entry[0].isupper()), entry)
    return list(first.values())


def _without_false_positives(
    entries: Sequence[str], documents: Sequence[Document], labels: Collection[str]
) -> list[str]:
    """Drop the entries whose wrong matches in a labelled corpus outnumber the right ones by two or more."""
    known = {span.label for document in documents for span in document.spans}
    if not known:
        raise SegcrfError("The corpus to filter on has no spans, so every match would be wrong. Give a labelled one.")
    if unknown := sorted(set(labels) - known):
        raise SegcrfError(f"The corpus to filter on has no label {unknown[0]!r}. {suggest(unknown[0], known)}")
    gazetteers, tokenizer = Gazetteers.build([entries]), Tokenizer()
    by_text: Counter[str] = Counter()
    for document in documents:
        for sentence in document.cut(tokenizer, keep_spans=True).plain.sentences():
            for text, verdict in _judge_matches(gazetteers, sentence, set(labels) or known):
                by_text[text] += verdict
    # By key, and by whether the entry has a capital: one that has never met the texts in lower case.
    balance: Counter[tuple[int, bool]] = Counter()
    for text, key in _keyed(list(by_text)):
        balance[key, False] += by_text[text]
        balance[key, True] += 0 if text[0].islower() else by_text[text]
    return [entry for entry, key in _keyed(entries) if balance[key, entry[0].isupper()] >= -_FORGIVEN]


def _judge_matches(gazetteers: Gazetteers, sentence: Document, labels: set[str]) -> Iterator[tuple[str, int]]:
    """Yield each match's text, with 1 if it is a span with one of the labels and -1 if it is wrong.

    A match inside a longer span is neither, or `New York` would count against `York`. Nor is one outside the spans,
    if the labels were not looked for.
    """
    looked_for = sentence.annotated_labels is None or labels <= sentence.annotated_labels
    ranges = sentence.ranges
    marked, right = {span[:2] for span in ranges}, {span[:2] for span in ranges if span[2] in labels}
    reach = {token: end for start, end, _ in outermost(ranges) for token in range(start, end)}
    for start, extent, _ in gazetteers.match(*pack_strings(sentence.tokens)).tolist():
        end = start + extent + 1
        text = "".join(sentence.tokens[start:end])
        if (start, end) in marked:
            yield text, 1 if (start, end) in right else -1
        elif end > reach.get(start, 0) and looked_for:
            yield text, -1


def _keyed(texts: Sequence[str]) -> Iterator[tuple[str, int]]:
    """Pair each text with a key that ignores what matching does: case and white space."""
    keys = describe_words(*pack_strings(["".join(text.split()) for text in texts])).folded
    return zip(texts, keys.tolist(), strict=True)
