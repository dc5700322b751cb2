"""The routes."""

import asyncio
import logging
import traceback
from concurrent.futures import ThreadPoolExecutor
from importlib.metadata import version
from typing import Any

from fastapi import Depends, FastAPI, HTTPException, Request, Response
from fastapi_offline import FastAPIOffline

from segcrf.document import Document
from segcrf.errors import SegcrfError
from segcrf.formats import Place, Record, WriteOptions
from segcrf.formats.catalog.jsonl import JsonLinesWriter
from segcrf.service import admission, page
from segcrf.service.limits import Limits
from segcrf.service.schema import Health, Refusal, TagRequest, TagResponse
from segcrf.tagging import Tagger
from segcrf.tagging.streams import tag_records

logger = logging.getLogger(__name__)


def create_app(
    tagger: Tagger, limits: Limits, *, threads: int = 1, token: str | None = None, local_only: bool = False
) -> FastAPI:
    """Build the service.

    Args:
        threads: How many requests are tagged at a time. None is tagged on the event loop, which stays free to answer.
        token: What `/tag` needs as a bearer token.
        local_only: Whether `/tag` must be asked for by a name of this machine's loopback.
    """
    # Compiles the kernels before anyone waits for them, and refuses a model that cannot tag raw text.
    _answer(tagger, TagRequest(texts=["raw text"], threshold=0.5, n_best=2))
    tagger.tag("raw text")
    pool = ThreadPoolExecutor(threads, "segcrf-tagger")
    places = asyncio.Semaphore(threads + limits.waiting)

    app = FastAPIOffline(title="segcrf", version=version("segcrf"), redoc_url=None)
    app.add_middleware(admission.Lingering)
    page.add_routes(app)
    guards = [Depends(admission.token_guard(token))] if token else []
    if local_only:
        guards.append(Depends(admission.check_local))

    # The body is not a parameter, which FastAPI would read whole before any check.
    @app.post("/tag", operation_id="tag", dependencies=guards, **_describe_tag(limits, bool(token), local_only))
    async def tag(request: Request) -> Response:
        """Find the labelled spans in each text."""
        if places.locked():
            raise HTTPException(503, "Too many requests are waiting. Try again shortly.", {"Retry-After": "1"})
        async with places:
            asked = admission.parse(await admission.read_body(request, limits), limits)
            answer = await asyncio.get_running_loop().run_in_executor(pool, _answer_or_refuse, tagger, asked)
        return Response(answer, media_type="application/json")

    @app.head("/health", include_in_schema=False)  # What many monitors send.
    @app.get("/health", operation_id="health")
    async def health() -> Health:
        """Answers once the model is ready, however busy it is. Needs no token."""
        return Health(status="ok")

    return app


def _describe_tag(limits: Limits, has_token: bool, local_only: bool) -> dict[str, Any]:
    refusals = {
        401: has_token and "The bearer token is missing or wrong.",
        403: local_only and "The Host header is not a name of the loopback.",
        408: f"The body took over {limits.body_seconds:g} seconds to arrive.",
        413: f"The body has over {limits.body_bytes:,} bytes.",
        422: f"The body does not fit the schema, or `n_best` times its characters is over {limits.body_bytes:,}.",
        503: f"The queue, of {limits.waiting:,} requests, is full. See `Retry-After`.",
    }
    body = TagRequest.model_json_schema()
    body["properties"]["texts"]["maxItems"] = limits.texts
    return {
        "response_model": TagResponse,
        "responses": {status: {"model": Refusal, "description": why} for status, why in refusals.items() if why},
        "openapi_extra": {"requestBody": {"required": True, "content": {"application/json": {"schema": body}}}},
    }


def _answer_or_refuse(tagger: Tagger, asked: TagRequest) -> bytes:
    try:
        return _answer(tagger, asked)
    except SegcrfError as error:
        raise HTTPException(422, str(error)) from None
    except Exception as error:
        # An exception's message may quote the text, so only its type and place are logged.
        logger.error(
            "Tagging raised %s at\n%s", type(error).__name__, "".join(traceback.format_tb(error.__traceback__))
        )
        raise HTTPException(500, "Tagging failed. The service's log says where.") from None


def _answer(tagger: Tagger, asked: TagRequest) -> bytes:
    records = [Record(Place("the request"), Document.from_text(text)) for text in asked.texts]
    tag_records(tagger, records, asked.threshold, asked.n_best)
    return b'{"results":[%s]}' % b",".join(map(bytes.rstrip, JsonLinesWriter(WriteOptions()).encode(records)))
