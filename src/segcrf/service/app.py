"""The routes."""

import asyncio
import logging
from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import partial
from importlib.metadata import version
from typing import Any

from fastapi import Depends, FastAPI, HTTPException, Request, Response
from fastapi_offline import FastAPIOffline

from segcrf.service import admission, answers, page
from segcrf.service.limits import Limits
from segcrf.service.schema import Health, RedactRequest, RedactResponse, Refusal, TagRequest, TagResponse
from segcrf.service.workers import Workers
from segcrf.support.worker import WorkerLostError
from segcrf.tagging import Tagger, runtime_of

logger = logging.getLogger(__name__)

_Workers = Workers[bytes | answers.Refused | answers.Failed]
_FIRST_BODY = b'{"texts": ["raw text"], "threshold": 0.5, "n_best": 2}'


@contextmanager
def open_app(
    tagger: Tagger, limits: Limits, *, threads: int = 1, token: str | None = None, local_only: bool = False
) -> Iterator[FastAPI]:
    """Build the service, with workers that last until the block ends.

    Args:
        threads: How many requests are tagged at a time, each in a process of its own.
        token: What `/tag` and `/redact` need as a bearer token.
        local_only: Whether those must be asked for by a name of this machine's loopback.
    """
    # Compiles the kernels once for all, and refuses a model that cannot tag raw text.
    answers.tag(tagger, Limits(), _FIRST_BODY)
    tagger.tag("raw text")
    may_fork = runtime_of(tagger).device == "cpu"  # CUDA does not survive a fork.
    with closing(Workers(partial(answers.answer, tagger, limits), threads, may_fork)) as workers:
        for _ in range(threads):  # They take turns. One that is not forked has yet to load the model.
            workers.submit(answers.tag, _FIRST_BODY).result()
        app = FastAPIOffline(title="segcrf", version=version("segcrf"), redoc_url=None)
        app.add_middleware(admission.Lingering)
        page.add_routes(app, runtime_of(tagger).lattice.nested)
        _add_routes(app, workers, limits, token, local_only)
        yield app


def _add_routes(app: FastAPI, workers: _Workers, limits: Limits, token: str | None, local_only: bool) -> None:
    places = asyncio.Semaphore(workers.count + limits.waiting)
    guards = [Depends(admission.token_guard(token))] if token else []
    if local_only:
        guards.append(Depends(admission.check_local))

    # The body is not a parameter, which FastAPI would read whole before any check.
    async def respond(request: Request, route: answers.Route) -> Response:
        if places.locked():
            raise HTTPException(503, "Too many requests are waiting. Try again shortly.", {"Retry-After": "1"})
        async with places:
            content = await _ask(workers, route, await admission.read_body(request, limits))
        return Response(content, media_type="application/json")

    post = partial(app.post, dependencies=guards)
    describe = partial(_describe, limits, bool(token), local_only)

    @post("/tag", operation_id="tag", response_model=TagResponse, **describe(TagRequest))
    async def tag(request: Request) -> Response:
        """Find the labelled spans in each text."""
        return await respond(request, answers.tag)

    @post("/redact", operation_id="redact", response_model=RedactResponse, **describe(RedactRequest))
    async def redact(request: Request) -> Response:
        """Hide the spans in each text."""
        return await respond(request, answers.redact)

    @app.head("/health", include_in_schema=False)  # What many monitors send.
    @app.get("/health", operation_id="health")
    async def health() -> Health:
        """Answers once the model is ready, however busy it is. Needs no token."""
        return Health(status="ok")


def _describe(
    limits: Limits, has_token: bool, local_only: bool, kind: type[TagRequest | RedactRequest]
) -> dict[str, Any]:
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


async def _ask(workers: _Workers, route: answers.Route, body: bytes) -> bytes:
    try:
        answer = await asyncio.wrap_future(workers.submit(route, body))
    except WorkerLostError:
        logger.error("A worker process was killed, perhaps for memory. Another will take its place.")
        raise HTTPException(500, "Tagging was cut short, perhaps for memory. Try again, or send less.") from None
    if isinstance(answer, answers.Refused):
        raise HTTPException(422, answer.detail)
    if isinstance(answer, answers.Failed):
        logger.error("Tagging raised %s", answer.trace)
        raise HTTPException(500, "Tagging failed. The service's log says where.")
    return answer
