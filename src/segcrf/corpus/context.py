"""What every reader is given, and what it gives back."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cached_property
from reprlib import repr as brief
from typing import NamedTuple

from segcrf.corpus.options import ReadOptions, split_names
from segcrf.corpus.report import Place, Repair, Report, logger
from segcrf.corpus.source import Source
from segcrf.document import Document
from segcrf.document.spans import LabelledRange
from segcrf.document.tags import TagError, read_tags
from segcrf.errors import SegcrfError

MAX_TAG_LENGTH = 200
_SEVERAL_TAGS = re.compile(r"\S[\s,;|]+['\"]?([BI]-\w|O([\s,'\"]|$))")


class Entry(NamedTuple):
    """A document as it was found.

    Attributes:
        labelled: Whether it had any span, even one that `--labels` left out.
        fields: Its record's `id` and `meta`, which `convert` passes on.
        lines: The line of each token, in a column file; otherwise empty.
    """

    document: Document
    place: Place
    labelled: bool
    fields: Mapping[str, object] = {}
    lines: Sequence[int] = ()


class Context:
    """One file being read."""

    def __init__(self, source: Source, options: ReadOptions, report: Report) -> None:
        self.source, self.options, self.report = source, options, report
        self.name = source.name

    @cached_property
    def wanted_labels(self) -> frozenset[str]:
        """The labels to keep; empty for all."""
        return frozenset(split_names(self.options.labels))

    def announce(self, description: str) -> None:
        plain = self.source.encoding == "utf-8"
        self.report.announce(self.name, description if plain else f"{description}, in {self.source.encoding}")

    def select(self, spans: list[LabelledRange]) -> list[LabelledRange]:
        """Apply `--labels`."""
        self.report.labels.update(label for _, _, label in spans)
        return [span for span in spans if span[2] in self.wanted_labels] if self.wanted_labels else spans

    def clean_tags(self, counts: Mapping[str, int], place_of: Callable[[str], Place]) -> dict[str, str]:
        """Map each tag of the file, as written, to a clean one. Integers are looked up in `--label-names`."""
        names = dict(enumerate(split_names(self.options.label_names)))
        written = {tag: self._name_tag(tag, names, place_of) if names else tag for tag in counts}
        named: dict[str, int] = dict.fromkeys(written.values(), 0)
        for tag, count in counts.items():
            if len(tag) > MAX_TAG_LENGTH:
                raise SegcrfError(f"{place_of(tag)}: the tag {brief(tag)} is over {MAX_TAG_LENGTH} characters long.")
            if _SEVERAL_TAGS.search(tag):
                raise SegcrfError(f"{place_of(tag)}: {brief(tag)} is several tags. Give one tag a token.")
            named[written[tag]] += count
        try:
            reading = read_tags(named)
        except TagError as error:
            culprit = next(tag for tag in counts if written[tag] == error.tag)
            raise SegcrfError(f"{place_of(culprit)}: {error}") from None
        if reading.repairs:
            logger.warning("%s: %s", self.name, reading.warning)
            first = next(tag for tag in counts if written[tag] in reading.repairs)
            self.report.note(Repair.MISTYPED_TAGS, place_of(first), sum(named[tag] for tag in reading.repairs))
        return {tag: reading.clean[written[tag]] for tag in counts}

    @staticmethod
    def _name_tag(tag: str, names: dict[int, str], place_of: Callable[[str], Place]) -> str:
        if not tag.removeprefix("-").isdecimal():
            return tag
        if len(tag) > 9 or int(tag) not in names:
            raise SegcrfError(
                f"{place_of(tag)}: the tag {tag[:20]} is not among the {len(names)} --label-names, which count from 0. "
                "Name every tag, in order."
            )
        return names[int(tag)]


@contextmanager
def located(place: Place) -> Iterator[None]:
    """Put a place before the message of a user's mistake."""
    try:
        yield
    except SegcrfError as error:
        raise SegcrfError(f"{place}: {error}") from None
