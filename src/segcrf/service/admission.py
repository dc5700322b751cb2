"""Deciding, on as little of a request as possible, whether to take it on."""

import asyncio
import re
import secrets
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Annotated

from fastapi import Depends, HTTPException, Request
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer
from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from segcrf.service.limits import Limits

_LOCAL_HOST = re.compile(r"(localhost|127(\.\d+){3}|\[::1\])(:\d+)?", re.IGNORECASE)
_LINGER_SECONDS = 5
_BEARER = HTTPBearer(auto_error=False)


def token_guard(token: str) -> Callable[..., Awaitable[None]]:
    """Make a dependency that refuses a request without this bearer token."""

    async def check(credentials: Annotated[HTTPAuthorizationCredentials | None, Depends(_BEARER)]) -> None:
        if not (credentials and secrets.compare_digest(credentials.credentials.strip().encode(), token.encode())):
            detail = "The token is missing or wrong. Send the header Authorization: Bearer TOKEN."
            raise HTTPException(401, detail, {"WWW-Authenticate": "Bearer"})

    return check


async def check_local(request: Request) -> None:
    """Keep out a web site that has pointed its own name at 127.0.0.1, to reach the model from a visitor's browser."""
    if not _LOCAL_HOST.fullmatch(request.headers.get("host", "localhost")):
        raise HTTPException(403, "Ask for localhost or 127.0.0.1, or start the service with a token or --no-token.")


async def read_body(request: Request, limits: Limits) -> bytes:
    """Read no further than the limit, and nothing at all if the declared length is past it."""
    _check_length(int(request.headers.get("content-length", 0)), limits)
    body = bytearray()
    try:
        async with asyncio.timeout(limits.body_seconds):
            async for chunk in request.stream():
                body += chunk
                _check_length(len(body), limits)
    except (TimeoutError, ClientDisconnect):
        detail = f"The body did not arrive within {limits.body_seconds:g} seconds. Send it again."
        raise HTTPException(408, detail, {"Connection": "close"}) from None
    return bytes(body)


def _check_length(length: int, limits: Limits) -> None:
    if length > limits.body_bytes:
        raise HTTPException(413, f"A body may have {limits.body_bytes:,} bytes. Send fewer or shorter texts at a time.")


class Lingering:
    """Middleware: after an answer that came before the body's end, discard for a while what is still arriving.

    Closing a socket with data unread resets it, and a client that writes before it reads would never see the refusal.
    """

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        arriving = scope.get("method") == "POST"

        async def watched_receive() -> Message:
            nonlocal arriving
            message = await receive()
            arriving = message.get("more_body", False)
            return message

        async def lingering_send(message: Message) -> None:
            if arriving and message["type"] == "http.response.body" and not message.get("more_body"):
                await send({**message, "more_body": True})
                with suppress(TimeoutError):
                    async with asyncio.timeout(_LINGER_SECONDS):
                        while arriving:
                            await watched_receive()
                message = {"type": "http.response.body"}
            await send(message)

        await self._app(scope, watched_receive, lingering_send)
