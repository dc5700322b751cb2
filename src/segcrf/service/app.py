"""The routes."""

import asyncio
import logging
import traceback
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from importlib.metadata import version
from typing import Any

from fastapi import Depends, FastAPI, HTTPException, Request, Response
from fastapi_offline import FastAPIOffline

from segcrf.document import Document
from segcrf.errors import SegcrfError, discreetly
from segcrf.formats import Place, Record, WriteOptions
from segcrf.formats.catalog.jsonl import JsonLinesWriter
from segcrf.formats.json_values import dump_line
from segcrf.service import admission, page
from segcrf.service.admission import Asked
from segcrf.service.limits import Limits
from segcrf.service.schema import Health, RedactRequest, RedactResponse, Refusal, TagRequest, TagResponse
from segcrf.tagging import Tagger, runtime_of
from segcrf.tagging.redaction import Redactor
from segcrf.tagging.streams import tag_records

logger = logging.getLogger(__name__)


def create_app(
    tagger: Tagger, limits: Limits, *, threads: int = 1, token: str | None = None, local_only: bool = False
) -> FastAPI:
    """Build the service.

    Args:
        threads: How many requests are tagged at a time. None is tagged on the event loop, which stays free to answer.
        token: What `/tag` and `/redact` need as a bearer token.
        local_only: Whether those must be asked for by a name of this machine's loopback.
    """
    # Compiles the kernels before anyone waits for them, and refuses a model that cannot tag raw text.
    _tag(tagger, TagRequest(texts=["raw text"], threshold=0.5, n_best=2))
    tagger.tag("raw text")
    pool = ThreadPoolExecutor(threads, "segcrf-tagger")
    places = asyncio.Semaphore(threads + limits.waiting)

    app = FastAPIOffline(title="segcrf", version=version("segcrf"), redoc_url=None)
    app.add_middleware(admission.Lingering)
    page.add_routes(app, runtime_of(tagger).lattice.nested)
    guards = [Depends(admission.token_guard(token))] if token else []
    if local_only:
        guards.append(Depends(admission.check_local))

    # The body is not a parameter, which FastAPI would read whole before any check.
    async def respond(request: Request, kind: type[Asked], answer: Callable[[Tagger, Asked], bytes]) -> Response:
        if places.locked():
            raise HTTPException(503, "Too many requests are waiting. Try again shortly.", {"Retry-After": "1"})
        async with places:
            asked = admission.parse(await admission.read_body(request, limits), kind, limits)
            content = await asyncio.get_running_loop().run_in_executor(pool, _or_refuse, partial(answer, tagger, asked))
        return Response(content, media_type="application/json")

    post = partial(app.post, dependencies=guards)
    describe = partial(_describe, limits, bool(token), local_only)

    @post("/tag", operation_id="tag", response_model=TagResponse, **describe(TagRequest))
    async def tag(request: Request) -> Response:
        """Find the labelled spans in each text."""
        return await respond(request, TagRequest, _tag)

    @post("/redact", operation_id="redact", response_model=RedactResponse, **describe(RedactRequest))
    async def redact(request: Request) -> Response:
        """Hide the spans in each text."""
        with discreetly():
            return await respond(request, RedactRequest, _redact)

    @app.head("/health", include_in_schema=False)  # What many monitors send.
    @app.get("/health", operation_id="health")
    async def health() -> Health:
        """Answers once the model is ready, however busy it is. Needs no token."""
        return Health(status="ok")

    return app


def _describe(limits: Limits, has_token: bool, local_only: bool, kind: type[Asked]) -> dict[str, Any]:
    too_many = f", or `n_best` times its characters is over {limits.body_bytes:,}" * (kind is TagRequest)
    refusals = {
        401: has_token and "The bearer token is missing or wrong.",
        403: local_only and "The Host header is not a name of the loopback.",
        408: f"The body took over {limits.body_seconds:g} seconds to arrive.",
        413: f"The body has over {limits.body_bytes:,} bytes.",
        422: f"The body does not fit the schema{too_many}.",
        503: f"The queue, of {limits.waiting:,} requests, is full. See `Retry-After`.",
    }
    body = kind.model_json_schema()
    body["properties"]["texts"]["maxItems"] = limits.texts
    return {
        "responses": {status: {"model": Refusal, "description": why} for status, why in refusals.items() if why},
        "openapi_extra": {"requestBody": {"required": True, "content": {"application/json": {"schema": body}}}},
    }


def _or_refuse(answer: Callable[[], bytes]) -> bytes:
    try:
        return answer()
    except SegcrfError as error:
        raise HTTPException(422, str(error)) from None
    except Exception as error:
        # An exception's message may quote the text, so only its type and place are logged.
        logger.error(
            "Tagging raised %s at\n%s", type(error).__name__, "".join(traceback.format_tb(error.__traceback__))
        )
        raise HTTPException(500, "Tagging failed. The service's log says where.") from None


def _tag(tagger: Tagger, asked: TagRequest) -> bytes:
    records = [Record(Place("the request"), Document.from_text(text)) for text in asked.texts]
    tag_records(tagger, records, asked.threshold, asked.n_best)
    return b'{"results":[%s]}' % b",".join(map(bytes.rstrip, JsonLinesWriter(WriteOptions()).encode(records)))


def _redact(tagger: Tagger, asked: RedactRequest) -> bytes:
    redactor = Redactor.of(runtime_of(tagger), asked.labels)
    texts = redactor.redact(list(map(Document.from_text, asked.texts)), asked.style)
    return dump_line({"results": [{"text": text} for text in texts], "recall": redactor.recall})
