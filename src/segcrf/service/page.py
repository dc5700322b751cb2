"""The page at `/`."""

from importlib.resources import files

from fastapi import FastAPI, Response

from segcrf.html.markup import asset

_POLICY = "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; img-src data:"
_HEADERS = {"Content-Security-Policy": _POLICY, "X-Content-Type-Options": "nosniff", "Cache-Control": "no-cache"}


def add_routes(app: FastAPI) -> None:
    _add_file(app, "/", "text/html", _read("page.html"))
    _add_file(app, "/page.js", "text/javascript", _read("page.js"))
    _add_file(app, "/page.css", "text/css", asset("page.css") + asset("spans.css") + _read("page.css"))


def _add_file(app: FastAPI, path: str, media_type: str, content: str) -> None:
    @app.api_route(path, methods=["GET", "HEAD"], include_in_schema=False)
    async def send() -> Response:
        return Response(content, media_type=media_type, headers=_HEADERS)


def _read(name: str) -> str:
    return files(__package__).joinpath(name).read_text(encoding="utf-8")
