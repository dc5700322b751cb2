"""The page at `/`."""

from fastapi import FastAPI, Response

from segcrf.html.markup import asset

_POLICY = "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; img-src data:"
_HEADERS = {"Content-Security-Policy": _POLICY, "X-Content-Type-Options": "nosniff", "Cache-Control": "no-cache"}


def add_routes(app: FastAPI, is_nested: bool) -> None:
    page = str(asset("page.html", __package__))
    _add_file(app, "/", "text/html", page.replace("<body>", "<body data-nested>") if is_nested else page)
    _add_file(app, "/page.js", "text/javascript", asset("page.js", __package__))
    _add_file(app, "/page.css", "text/css", asset("page.css") + asset("spans.css") + asset("page.css", __package__))


def _add_file(app: FastAPI, path: str, media_type: str, content: str) -> None:
    @app.api_route(path, methods=["GET", "HEAD"], include_in_schema=False)
    async def send() -> Response:
        return Response(content, media_type=media_type, headers=_HEADERS)
