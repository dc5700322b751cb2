"""What was repaired or looked doubtful while a corpus was read, and where."""

import logging
from collections import Counter, defaultdict
from collections.abc import Iterable
from enum import Enum
from typing import NamedTuple

logger = logging.getLogger(__name__)

_PLACES_SHOWN = 5
_FILES_ANNOUNCED = 3


class Place(NamedTuple):
    """Where in a corpus something is. With no `number` it is a whole file."""

    file: str
    number: int = 0
    unit: str = "line"

    def __str__(self) -> str:
        return f"{self.file}, {self.unit} {self.number}" if self.number else self.file


class Repair(Enum):
    """A change made in reading. Its lower-case name is a key in the output of `inspect --json`."""

    MISTYPED_TAGS = "Mistyped tags, read as they were meant"
    TRIMMED_SPANS = "Spans trimmed of white space at an edge"
    DUPLICATE_SPANS = "Spans given twice, and kept once"
    OVERLAPPING_SPANS = "Spans dropped because they overlap a longer one"
    SPLIT_TOKENS = "Given tokens split where a span starts or ends inside them"
    IGNORED_TOKENS = "Records read as raw text, since their tokens do not spell it"
    RECOUNTED_OFFSETS = "Spans moved to their quoted text, since their offsets count UTF-16 units or CRLF differently"
    UTF16_OFFSETS = "Spans moved because Doccano counts UTF-16 units; to leave them, pass --offsets codepoints"
    DISCONTINUOUS_SPANS = "Spans left out because they are discontinuous"
    MISSING_SPANS = "Records with no field for spans, read as having none"
    UNREAD_SPANS = "Records read as having no span, though a field seems to hold some; if so, rename it to 'spans'"
    UNACCEPTED_RECORDS = "Records skipped because their answer is not 'accept'"
    UNANNOTATED_RECORDS = "Records skipped because they have no annotation"
    EXTRA_ANNOTATIONS = "Tasks with several annotations, of which one was taken"
    OTHER_RESULTS = "Results skipped because they are not labelled spans"
    EMPTY_RECORDS = "Records skipped because they have no span"


class Report:
    """Counts repairs over all the files of a corpus, so that each kind is one warning."""

    def __init__(self) -> None:
        self.repairs: Counter[Repair] = Counter()
        self.labels: set[str] = set()  # All that were met, before `--labels` chose.
        self.formats: Counter[str] = Counter()
        self._places: defaultdict[Repair, list[Place]] = defaultdict(list)

    def announce(self, file: str, description: str) -> None:
        """Say what a file was read as, unless that has been said of several already."""
        self.formats[description] += 1
        if self.formats[description] <= _FILES_ANNOUNCED:
            logger.info("Reading %s as %s.", file, description)

    def note(self, repair: Repair, place: Place, count: int = 1) -> None:
        if count:
            self.repairs[repair] += count
            places = self._places[repair]
            if len(places) <= _PLACES_SHOWN and place not in places:
                places.append(place)

    def log(self) -> None:
        for description, count in self.formats.items():
            if count > _FILES_ANNOUNCED:
                logger.info("Read %d files in all as %s.", count, description)
        for repair, count in self.repairs.items():
            logger.warning("%s: %d (%s).", repair.value, count, list_places(self._places[repair]))


def list_places(places: Iterable[Place], file: str | None = None) -> str:
    """Word the first few places, naming a file only where it differs from the last one named, at first `file`."""
    words = []
    for index, place in enumerate(places):
        if index == _PLACES_SHOWN:
            words.append("...")
            break
        words.append(f"{place.unit} {place.number}" if place.file == file and place.number else str(place))
        file = place.file
    return ", ".join(words)
