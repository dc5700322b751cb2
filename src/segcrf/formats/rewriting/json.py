"""The JSON formats, with their spacing and escapes as they were."""

from collections.abc import Iterator

from segcrf.formats.json_records import JsonReader
from segcrf.formats.json_values import parse_values
from segcrf.formats.record import located
from segcrf.formats.rewriting.fields import records_in, rewrite_fields
from segcrf.formats.rewriting.literals import replace_literals
from segcrf.formats.rewriting.pages import Censor
from segcrf.formats.rewriting.transcript import Transcript


def rewrite_json(reader: JsonReader, censor: Censor) -> Iterator[bytes]:
    source = reader.source
    transcript = Transcript(source, censor)
    for place, written, value in parse_values(source.blocks(), source.name, source.is_live):
        records = records_in(reader, place, written, value)
        new = rewrite_fields(value, records, reader, censor)
        with located(place):
            rewritten = replace_literals(written, value, new)
        yield transcript.replace_next(written, rewritten)
    yield transcript.finish()
