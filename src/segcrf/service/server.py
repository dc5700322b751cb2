"""Listening, and stopping in good order."""

import ipaddress
import logging
import os
import re
import signal
import socket
import threading

import uvicorn
from fastapi import FastAPI

from segcrf.errors import SegcrfError
from segcrf.service.app import open_app
from segcrf.service.limits import Limits
from segcrf.support.files import PathLike
from segcrf.tagging import load

logger = logging.getLogger(__name__)

TOKEN_VARIABLE = "SEGCRF_TOKEN"
# Under the 30 after which Kubernetes kills a process.
STOP_SECONDS = 25


def serve(
    model: PathLike,
    host: str,
    port: int,
    limits: Limits,
    *,
    threads: int,
    no_token: bool,
    rules: PathLike | None = None,
    device: str = "cpu",
) -> None:
    """Answer requests until SIGTERM or SIGINT, then give those in flight `STOP_SECONDS` to finish."""
    token = _read_token(no_token)
    family, address = _resolve(host)
    local_only = not (token or no_token)
    if local_only and not ipaddress.ip_address(address).is_loopback:
        raise SegcrfError(
            f"Other machines could reach {host}, so it needs a token. "
            f"Set {TOKEN_VARIABLE} to a long secret, or let anyone in with --no-token."
        )
    tagger = load(model, rules=rules, device=device)
    with (
        open_app(tagger, limits, threads=threads, token=token, local_only=local_only) as app,
        _listen(family, address, port) as listener,
    ):
        server = _configure(app)
        # Once it has stopped, uvicorn raises the signal again, and the default handler would make that a failure.
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, lambda *_: setattr(server, "should_exit", True))
        shown = f"[{address}]" if family == socket.AF_INET6 else address
        logger.info("Serving %s at http://%s:%d/", model, shown, listener.getsockname()[1])
        server.run([listener])


def _configure(app: FastAPI) -> uvicorn.Server:
    config = uvicorn.Config(
        app,
        access_log=False,  # A client may put its text in the address.
        log_level="warning",
        http="h11",  # Else the parser, and so how a request is refused, would depend on what else is installed.
        ws="none",
        server_header=False,
    )
    logging.getLogger("uvicorn.error").addFilter(_is_worth_logging)
    return _Server(config)


class _Server(uvicorn.Server):
    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        # uvicorn's own limit cancels tasks, but Python would then still wait for a worker's answer.
        deadline = threading.Timer(STOP_SECONDS, _abandon_requests)
        deadline.daemon = True
        deadline.start()
        await super().shutdown(sockets)


def _abandon_requests() -> None:
    logger.warning("Stopping with requests unfinished after %g seconds.", STOP_SECONDS)
    os._exit(0)


def _is_worth_logging(record: logging.LogRecord) -> bool:
    """Java's HTTP client offers HTTP/2 with each request. uvicorn answers well without it, but warns twice."""
    return not record.getMessage().startswith(("Unsupported upgrade request", "No supported WebSocket library"))


def _read_token(no_token: bool) -> str | None:
    token = os.environ.get(TOKEN_VARIABLE)
    if token is None:
        return None
    if no_token:
        raise SegcrfError(f"{TOKEN_VARIABLE} is set, and --no-token is given. Drop one of the two.")
    # A secret read from a file often ends in a line break.
    if not re.fullmatch("[!-~]+", token := token.strip()):
        raise SegcrfError(f"{TOKEN_VARIABLE} is empty, or has spaces or characters outside ASCII. Set another token.")
    return token


def _resolve(host: str) -> tuple[socket.AddressFamily, str]:
    """Choose one address, so that the one checked is the one bound. IPv4 comes first, for `localhost`."""
    try:
        found = socket.getaddrinfo(host, None, type=socket.SOCK_STREAM)
    except (OSError, UnicodeError) as error:
        raise SegcrfError(f"Cannot find the host {host!r}. Give an address of this machine, with no port.") from error
    return min((family, str(address[0])) for family, *_, address in found)


def _listen(family: socket.AddressFamily, address: str, port: int) -> socket.socket:
    try:
        listener = socket.create_server((address, port), family=family)
    except OSError as error:
        raise SegcrfError(f"Cannot listen: {error.strerror}. Choose another --port or --host.") from error
    # Connections inherit this. asyncio sets it only on its own sockets, and without it each answer waits 40 ms.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
    return listener
