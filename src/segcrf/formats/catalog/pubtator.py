"""PubTator: an article's title and abstract, and then a line for each mention and relation."""

import re
from collections.abc import Iterator
from functools import partial
from itertools import islice, pairwise

from segcrf.document import Document
from segcrf.errors import SegcrfError, brief
from segcrf.formats import Annotation, Labels, Place, Reader, Record, Source
from segcrf.formats.labelling import is_quoted
from segcrf.formats.paragraphs import LineError, Lines, first_lines, labelled_if, paragraphs, parse_record

_TITLE = re.compile(r"(?P<id>[^|\s]+)\|t\|")
PASSAGE = re.compile(r"(?P<id>[^|\s]+)\|\w+\|(?P<text>.*)")
MENTION = re.compile(r"[^|\s]+\t(?P<start>\d{1,15})\t(?P<end>\d{1,15})\t(?P<quote>[^\t]*)\t(?P<label>[^\t]+)(\t.*)?")
_RELATION = re.compile(r"[^|\s]+\t[^\W\d][^\t]*\t")


class PubTatorReader(Reader):
    names = ("pubtator",)
    title = "PubTator"
    suffixes = (".pubtator",)

    def __init__(self, source: Source) -> None:
        super().__init__(source)
        self._has_mentions = any(map(MENTION.fullmatch, source.sniffed(first_lines)))

    @classmethod
    def recognises(cls, source: Source) -> bool:
        """A title, and then another line of the same article."""
        for line, following in pairwise(islice(filter(str.strip, source.sniffed(first_lines)), 20)):
            if (title := _TITLE.match(line)) and following.startswith((f"{title['id']}|a|", f"{title['id']}\t")):
                return True
        return super().recognises(source)

    def read(self) -> Iterator[Record]:
        records = (parse_record(self.source, lines, partial(self._record, lines)) for lines in self._articles())
        return labelled_if(lambda: self._has_mentions, records, self.source)

    def _articles(self) -> Iterator[Lines]:
        for lines in paragraphs(self.source):
            titles = (at for at, (_, line) in enumerate(lines) if at and _TITLE.match(line))
            yield from (lines[start:end] for start, end in pairwise([0, *titles, len(lines)]))

    def _record(self, lines: Lines, place: Place) -> Record:
        if not (title := _TITLE.match(lines[0][1])):
            raise SegcrfError(
                f"{brief(lines[0][1])} is not a title such as '123|t|Text', with which an article starts. "
                "Correct it, or remove the blank line above it."
            )
        passages, others = [], []
        for number, line in lines:
            if not (passage := PASSAGE.fullmatch(line)):
                others.append((number, line))
            elif passage["id"] != title["id"]:
                raise LineError(number, f"this text is not of the article {brief(title['id'])} above. Add its title.")
            else:
                passages.append(passage["text"])
        self._has_mentions |= bool(others)
        # Offsets run on from the title into the abstract, and count one character between the two.
        document = Document.from_text(" ".join(passages).rstrip())
        return Record(place, document, {"id": title["id"]}, partial(_labels, others, title["id"]))


def _labels(lines: Lines, id: str, record: Record) -> Labels:
    labels = Labels()
    for number, line in lines:
        mention = MENTION.fullmatch(line)
        if not line.startswith(f"{id}\t") or not (mention or _RELATION.match(line)):
            raise SegcrfError(
                f"{brief(line)} on line {number} is not a mention or a relation of this article. "
                f"Write {brief(id)}, the start, the end, the text and the type, between tabs."
            )
        if mention:
            start, end, quote = int(mention["start"]), int(mention["end"]), mention["quote"]
            # Some corpora have a space in a mention for each quotation mark of the text.
            is_known = is_quoted(record.text[start:end].replace('"', " "), quote)
            labels.annotations.append(Annotation(start, end, mention["label"].strip(), None if is_known else quote))
    return labels
