"""From one batch of records to its output."""

from collections.abc import Sequence
from itertools import takewhile
from typing import NamedTuple

from segcrf.corpus.report import Place
from segcrf.errors import SegcrfError
from segcrf.records.options import TagOptions
from segcrf.records.record import Record
from segcrf.records.writers import Writer
from segcrf.tagging import Tagger, runtime_of


class Output(NamedTuple):
    """What a batch gave.

    Attributes:
        content: Under `--on-error fail`, only as far as the first bad record.
        errors: One for each bad record.
    """

    content: bytes
    errors: list[str]


def tag_records(tagger: Tagger, records: Sequence[Record], writer: Writer, name: str, options: TagOptions) -> Output:
    _fill_in(tagger, records, name, options)
    errors = [record.error for record in records if record.error]
    if errors and options.on_error == "fail":
        records = list(takewhile(lambda record: not record.error, records))
    return Output(writer.encode(records), errors)


def _fill_in(tagger: Tagger, records: Sequence[Record], name: str, options: TagOptions) -> None:
    """Give each record its results, or its error."""
    good = [(record, record.document) for record in records if record.document is not None]
    try:
        documents = [document.cut(runtime_of(tagger).tokenizer, keep_spans=False) for _, document in good]
        found = tagger.tag_many(documents, threshold=options.threshold)
        for (record, _), document, spans in zip(good, documents, found, strict=True):
            record.document, record.spans = document, spans
            if options.n_best:
                record.alternatives = tagger.alternatives(document, k=options.n_best)
    except SegcrfError as error:
        if len(good) == 1:
            record = good[0][0]
            record.fields = record.fields or {"input": good[0][1].text}
            record.document, record.error = None, f"{Place(name, record.line)}: {error}"
            return
        for record, _ in good:  # Only one at a time shows which is at fault.
            _fill_in(tagger, [record], name, options)
