"""Signs that a corpus, though well formed, is not what its owner thinks."""

import logging
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Sequence
from difflib import get_close_matches
from itertools import groupby

from segcrf.errors import SegcrfError, brief, suggest
from segcrf.formats import Place, Reading, Record
from segcrf.formats.offsets import cuts_a_word
from segcrf.formats.options import split_names
from segcrf.formats.report import list_places

logger = logging.getLogger(__name__)

# So many records in a row without a span suggest that nobody looked at them.
_LONG_RUN = 20
_LONG_SENTENCE = 500
_MISSING_VALUES = ("null", "none", "nan", "undefined")


def look_over(records: Sequence[Record], reading: Reading) -> None:
    """Warn of whatever is doubtful in labelled records."""
    written, renaming = reading.report.labels, reading.options.renaming
    _check_renaming(written, renaming)
    _check_labels({renaming.get(label, label) for label in written}, split_names(reading.options.labels))
    for file, group in groupby(records, key=lambda record: record.place.file):
        first, *others = group
        if len(first.lines) > _LONG_SENTENCE and len(first.document.sentence_starts) == 1 and not others:
            logger.warning(
                "%s is all one sentence. End each with a blank line, or name their ids in --columns, as in "
                "token,tag,sentence.",
                file,
            )
    # In a column file every token was given a tag, and a short sentence often recurs with another meaning.
    annotated = [record for record in records if not record.lines]
    _warn_of_empty_runs(annotated)
    _warn_of_shifted_offsets(annotated)
    _warn_of_conflicts(annotated)


def _check_renaming(written: set[str], renaming: dict[str, str]) -> None:
    """Where the corpus has the new name already, the old may be another corpus's or a teacher's, and no slip."""
    others = list(map(_gist, written.difference(renaming, renaming.values())))
    for old, new in renaming.items() if written else ():
        if old not in written and (new not in written or get_close_matches(_gist(old), others)):
            logger.warning("No span has the label %r of --map. %s", old, suggest(old, written))


def _check_labels(found: set[str], wanted: Sequence[str]) -> None:
    problems = [
        f"No span has the label {name!r} of --labels. {suggest(name, found)}" for name in wanted if name not in found
    ]
    if found and wanted and len(problems) == len(wanted):
        raise SegcrfError(problems[0])
    for problem in problems if found else ():
        logger.warning("%s", problem)
    for _, group in groupby(sorted(sorted(found), key=_gist), key=_gist):
        if len(spellings := list(group)) > 1:
            logger.warning(
                "The labels %s look alike, but are kept apart. --map can join them.", " and ".join(map(repr, spellings))
            )
    for label in () if wanted else sorted(found):
        if label.lower() in _MISSING_VALUES:
            logger.warning(
                "The label %r may stand for a missing one. To leave it out, name the others in --labels.", label
            )


def _gist(label: str) -> str:
    return re.sub(r"[\s._-]", "", unicodedata.normalize("NFKC", label).casefold())


def _warn_of_empty_runs(records: Iterable[Record]) -> None:
    groups = groupby(records, key=lambda record: (record.is_marked, record.place.file if record.place.number else ""))
    runs = [[record.place for record in group] for (is_marked, _), group in groups if not is_marked]
    if long := [run for run in runs if len(run) >= _LONG_RUN]:
        longest = max(long, key=len)
        logger.warning(
            "%d records in a row have no span (%s)%s. If nobody annotated them, drop them with --empty skip.",
            len(longest),
            f"{longest[0]} to {list_places(longest[-1:], longest[0].file)}",
            f", the longest of {len(long)} such runs" if len(long) > 1 else "",
        )


def _warn_of_shifted_offsets(records: Iterable[Record]) -> None:
    """Point out a file in which most spans cut a word, as they do when `end` is inclusive or `start` counts from 1."""
    for file, group in groupby(records, key=lambda record: record.place.file):
        spans = [(record, span) for record in group for span in record.document.marks]
        cutting = [(record, span) for record, span in spans if cuts_a_word(record.text, *span[:2])]
        if len(cutting) > max(1, len(spans) // 2):
            record, (start, end, _) = cutting[0]
            logger.warning(
                "%d of %d spans start or end inside a word, such as %s (%s). Check the offsets of %s: "
                "they count characters from 0, and the end is the position after the last one.",
                *(len(cutting), len(spans), brief(record.document.text[start:end]), record.place, file),
            )


def _warn_of_conflicts(records: Sequence[Record]) -> None:
    if conflicts := find_conflicts(records):
        files = [None, *(places[:5][-1].file for places in conflicts[:4])]
        shown = "; ".join(map(list_places, conflicts, files))
        logger.warning("Texts labelled in two ways: %d (%s%s).", len(conflicts), shown, "; ..." * (len(conflicts) > 5))


def group_by_text(records: Iterable[Record]) -> list[list[Record]]:
    groups = defaultdict(list)
    for record in records:
        groups[record.document.text].append(record)
    return list(groups.values())


def find_conflicts(records: Iterable[Record]) -> list[list[Place]]:
    """Give the places of each text whose copies differ in a label that all of them were annotated for."""
    conflicts = []
    for group in group_by_text(records):
        if len(group) > 1:
            limits = {record.document.annotated_labels for record in group}
            versions = {
                tuple(
                    span[:3]
                    for span in record.document.spans
                    if all(limit is None or span.label in limit for limit in limits)
                )
                for record in group
            }
            if len(versions) > 1:
                conflicts.append([record.place for record in group])
    return conflicts
