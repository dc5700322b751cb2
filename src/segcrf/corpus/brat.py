"""brat's standoff format: a `.txt` file, and an `.ann` file of spans beside it."""

import re
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path
from reprlib import repr as brief

from segcrf.corpus.annotations import Annotation, Draft, finish
from segcrf.corpus.context import Context, Entry, located
from segcrf.corpus.report import Place, Repair, Report
from segcrf.corpus.source import load_source
from segcrf.errors import SegcrfError

_SPAN = re.compile(r"T\S*\s+(?P<label>\S+) +(?P<pieces>\d{1,15} +\d{1,15}(;\d{1,15} +\d{1,15})*)(\s(?P<quote>.*))?")
_OTHER = re.compile(r"([RENAM#]\S*|\*)\s|#|\s*$")  # Relations, events, links, attributes and notes.


def pair_files(files: list[Path], report: Report) -> list[Path]:
    """List each pair once, by its `.ann` file, and leave out the texts among them that nobody has annotated."""
    files = [path.with_suffix(".ann") if _is_annotated_text(path) else path for path in files]
    folders = {path.parent for path in files if path.suffix == ".ann"}
    paired = []
    for path in dict.fromkeys(files):
        if path.suffix == ".txt" and path.parent in folders:
            report.note(Repair.UNANNOTATED_RECORDS, Place(str(path)))
        else:
            paired.append(path)
    return paired


def _is_annotated_text(path: Path) -> bool:
    return path.suffix == ".txt" and path.with_suffix(".ann").is_file()


def read_brat(context: Context) -> Iterator[Entry]:
    path = context.source.path
    if path.suffix != ".ann" or not path.with_suffix(".txt").is_file():
        raise SegcrfError(f"{context.name}: brat needs a .txt and an .ann file of the same name, side by side.")
    context.announce("brat")
    text = load_source(path.with_suffix(".txt"), context.options.encoding).text
    annotations = []
    for number, line in enumerate(context.source.lines(), 1):
        if not _OTHER.match(line):
            annotations += _parse_span(line.strip(), text, Place(context.name, number), context.report)
    place = Place(context.name)
    with located(place):
        entry = finish(Draft(text, annotations, fields={"id": path.stem}), place, context)
    yield entry


def _parse_span(line: str, text: str, place: Place, report: Report) -> list[Annotation]:
    match = _SPAN.fullmatch(line)
    if not match:
        raise SegcrfError(f"{place}: {brief(line)} is not a span such as 'T1<tab>PER 0 4<tab>Mira'. Correct it.")
    pieces = [[int(edge) for edge in piece.split()] for piece in match["pieces"].split(";")]
    # brat also writes a span in pieces where it merely runs over a line break.
    if any(before[1] > after[0] or text[before[1] : after[0]].strip() for before, after in pairwise(pieces)):
        report.note(Repair.DISCONTINUOUS_SPANS, place)
        return []
    return [Annotation(pieces[0][0], pieces[-1][1], match["label"], match["quote"])]
