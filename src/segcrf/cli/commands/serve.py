from typing import Annotated

import typer

from segcrf.cli.arguments import Model, Rules, TaggingDevice
from segcrf.service.limits import Limits
from segcrf.support.extras import require


def command(
    model: Model,
    rules: Rules = None,
    host: Annotated[
        str, typer.Option(metavar="ADDRESS", help="Beyond the loopback, set a bearer token in SEGCRF_TOKEN.")
    ] = "127.0.0.1",
    port: Annotated[int, typer.Option(metavar="N", min=0, max=65535, help="0 takes any free port.")] = 8000,
    no_token: Annotated[bool, typer.Option("--no-token", help="Let in anyone who can reach the host.")] = False,
    threads: Annotated[int, typer.Option(metavar="N", min=1, help="How many requests to tag at a time.")] = 1,
    device: TaggingDevice = "cpu",
    max_body_bytes: Annotated[
        int, typer.Option(metavar="N", min=1, help="Refuse a larger request, with 413.")
    ] = Limits.body_bytes,
    max_texts: Annotated[
        int, typer.Option(metavar="N", min=1, help="Refuse more texts in a request, with 422.")
    ] = Limits.texts,
    max_waiting: Annotated[
        int, typer.Option(metavar="N", min=0, help="Refuse a request when this many wait, with 503.")
    ] = Limits.waiting,
) -> None:
    """Tag over HTTP, with a page to try the model on."""
    for module in ("fastapi", "fastapi_offline", "uvicorn"):
        require(module, "serve")
    from segcrf.service.server import serve

    limits = Limits(max_body_bytes, max_texts, max_waiting)
    serve(model, host, port, limits, threads=threads, no_token=no_token, rules=rules, device=device)
