"""Signs that a corpus, though well formed, is not what its owner thinks."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import groupby
from reprlib import repr as brief

from segcrf.corpus.context import Entry
from segcrf.corpus.options import ReadOptions, split_names
from segcrf.corpus.report import Place, list_places, logger
from segcrf.document.spans import LabelledRange
from segcrf.errors import SegcrfError, suggest

LONG_RUN = 20
"""So many records in a row without a span suggest that nobody looked at them."""


def check_labels(found: set[str], options: ReadOptions) -> None:
    wanted = split_names(options.labels)
    problems = [
        f"No span has the label {name!r} of --labels. {suggest(name, found)}" for name in wanted if name not in found
    ]
    if found and wanted and len(problems) == len(wanted):
        raise SegcrfError(problems[0])
    for problem in problems if found else ():
        logger.warning("%s", problem)
    for _, group in groupby(sorted(sorted(found), key=_gist), key=_gist):
        if len(spellings := list(group)) > 1:
            logger.warning("The labels %s look alike, but are kept apart.", " and ".join(map(repr, spellings)))


def _gist(label: str) -> str:
    return re.sub(r"[\s._-]", "", unicodedata.normalize("NFKC", label).casefold())


def warn_of_empty_runs(entries: Iterable[Entry]) -> None:
    groups = groupby(entries, key=lambda entry: (entry.labelled, entry.place.file if entry.place.number else ""))
    runs = [[entry.place for entry in group] for (labelled, _), group in groups if not labelled]
    if long := [run for run in runs if len(run) >= LONG_RUN]:
        longest = max(long, key=len)
        logger.warning(
            "%d records in a row have no span (%s)%s. If nobody annotated them, drop them with --empty skip.",
            len(longest),
            f"{longest[0]} to {list_places(longest[-1:], longest[0].file)}",
            f", the longest of {len(long)} such runs" if len(long) > 1 else "",
        )


def warn_of_shifted_offsets(entries: Iterable[Entry]) -> None:
    """Point out a file in which most spans cut a word, as they do when `end` is inclusive or `start` counts from 1."""
    for file, group in groupby(entries, key=lambda entry: entry.place.file):
        spans = [(entry, span) for entry in group for span in entry.document.marks]
        cutting = [(entry, span) for entry, span in spans if _cuts_a_word(entry.document.text, span)]
        if len(cutting) > max(1, len(spans) // 2):
            entry, (start, end, _) = cutting[0]
            logger.warning(
                "%d of %d spans start or end inside a word, such as %s (%s). Check the offsets of %s: "
                "they count characters from 0, and the end is the position after the last one.",
                *(len(cutting), len(spans), brief(entry.document.text[start:end]), entry.place, file),
            )


def _cuts_a_word(text: str, span: LabelledRange) -> bool:
    # Only letters that have a case: other scripts may have no spaces, or join particles to names.
    return any(0 < edge < len(text) and text[edge - 1].isalpha() and text[edge].islower() for edge in span[:2])


def warn_of_conflicts(entries: Sequence[Entry]) -> None:
    if conflicts := find_conflicts(entries):
        files = [None, *(places[:5][-1].file for places in conflicts[:4])]
        shown = "; ".join(map(list_places, conflicts, files))
        logger.warning("Texts labelled in two ways: %d (%s%s).", len(conflicts), shown, "; ..." * (len(conflicts) > 5))


def group_by_text(entries: Iterable[Entry]) -> list[list[Entry]]:
    groups = defaultdict(list)
    for entry in entries:
        groups[entry.document.text].append(entry)
    return list(groups.values())


def find_conflicts(entries: Iterable[Entry]) -> list[list[Place]]:
    """Give the places of each text whose copies differ in a label that all of them were annotated for."""
    conflicts = []
    for group in group_by_text(entries):
        if len(group) > 1:
            limits = {entry.document.annotated_labels for entry in group}
            versions = {
                tuple(
                    span[:3]
                    for span in entry.document.spans
                    if all(limit is None or span.label in limit for limit in limits)
                )
                for entry in group
            }
            if len(versions) > 1:
                conflicts.append([entry.place for entry in group])
    return conflicts
