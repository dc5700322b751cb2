"""From a request's body to its answer's: all the work that grows with a request, which a worker does."""

import json
import traceback
from collections.abc import Callable
from typing import NamedTuple, TypeVar

from pydantic import ValidationError

from segcrf.document import Document
from segcrf.errors import SegcrfError, brief, discreetly
from segcrf.formats import Place, Record, WriteOptions
from segcrf.formats.catalog.jsonl import JsonLinesWriter
from segcrf.formats.json_values import dump_line
from segcrf.service.limits import Limits
from segcrf.service.schema import RedactRequest, TagRequest
from segcrf.tagging import Tagger, runtime_of
from segcrf.tagging.redaction import Redactor
from segcrf.tagging.streams import tag_records

Asked = TypeVar("Asked", TagRequest, RedactRequest)
Route = Callable[[Tagger, Limits, bytes], bytes]


class Refused(NamedTuple):
    """The client's mistake."""

    detail: str


class Failed(NamedTuple):
    """The service's own fault, for its log."""

    trace: str


def answer(tagger: Tagger, limits: Limits, route: Route, body: bytes) -> bytes | Refused | Failed:
    try:
        return route(tagger, limits, body)
    except SegcrfError as error:
        return Refused(str(error))
    except Exception as error:
        # An exception's message may quote the text, so only its type and place are kept.
        return Failed(f"{type(error).__name__} at\n{''.join(traceback.format_tb(error.__traceback__))}")


def tag(tagger: Tagger, limits: Limits, body: bytes) -> bytes:
    asked = _parse(body, TagRequest, limits)
    if (asked.n_best or 0) * sum(map(len, asked.texts)) > limits.body_bytes:
        raise SegcrfError(
            f"n_best times the number of characters may be {limits.body_bytes:,}. Ask for fewer, or send less."
        )
    records = [Record(Place("the request"), Document.from_text(text)) for text in asked.texts]
    tag_records(tagger, records, asked.threshold, asked.n_best)
    return b'{"results":[%s]}' % b",".join(map(bytes.rstrip, JsonLinesWriter(WriteOptions()).encode(records)))


def redact(tagger: Tagger, limits: Limits, body: bytes) -> bytes:
    with discreetly():
        asked = _parse(body, RedactRequest, limits)
        redactor = Redactor.of(runtime_of(tagger), asked.labels)
        texts = redactor.redact(list(map(Document.from_text, asked.texts)), asked.style)
        return dump_line({"results": [{"text": text} for text in texts], "recall": redactor.recall})


def _parse(body: bytes, kind: type[Asked], limits: Limits) -> Asked:
    """Read JSON whatever the declared type, since `curl -d` calls it a form."""
    try:
        # Not pydantic's parser, which refuses the lone surrogate that is left where a client has cut an emoji in two.
        asked = kind.model_validate(json.loads(body))
    except ValidationError as error:
        raise SegcrfError(_explain(error, kind)) from None
    except (ValueError, RecursionError) as error:
        raise SegcrfError(f'The body is not valid JSON: {error}. Send {{"texts": ["..."]}} in UTF-8.') from None
    if len(asked.texts) > limits.texts:
        raise SegcrfError(f"A request may have {limits.texts:,} texts, not {len(asked.texts):,}. Split it.")
    return asked


def _explain(error: ValidationError, kind: type[Asked]) -> str:
    fault = error.errors(include_input=False)[0]
    cause = f"At {brief('.'.join(map(str, fault['loc'])))}: {fault['msg']}. " if fault["loc"] else ""
    others = " and ".join(f'"{field.alias or name}"' for name, field in kind.model_fields.items() if name != "texts")
    return f'{cause}Send an object such as {{"texts": ["..."]}}, optionally with {others}.'
