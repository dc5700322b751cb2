"""Building HTML in which a plain string is always text."""

import base64
import hashlib
import re
from collections.abc import Iterable
from functools import cache
from importlib.resources import files
from typing import TypeAlias

from markupsafe import Markup, escape

# Control characters other than white space, and lone surrogates, which no HTML file can hold.
_UNWRITABLE = re.compile("[\x00-\x08\x0b\x0e-\x1f\x7f-\x9f\ud800-\udfff]")
_VOID_ELEMENTS = frozenset({"input", "meta"})


Content: TypeAlias = str | Iterable["Content"]


def join(*parts: Content) -> Markup:
    """Put parts together, escaping those that are not `Markup`."""
    return Markup("".join(_escape(part) if isinstance(part, str) else join(*part) for part in parts))


def element(tag: str, /, *children: Content, **attributes: str | float) -> Markup:
    """Make an element. In attributes' names, `class_` stands for `class` and `data_kind` for `data-kind`."""
    written = "".join(
        f' {name.rstrip("_").replace("_", "-")}="{_escape(format(value, "" if isinstance(value, str) else ".5g"))}"'
        for name, value in attributes.items()
    )
    return Markup(f"<{tag}{written}>" if tag in _VOID_ELEMENTS else f"<{tag}{written}>{join(*children)}</{tag}>")


@cache
def asset(name: str, package: str = __package__) -> Markup:
    """Read a style sheet, script or page that comes with a package."""
    return Markup(files(package).joinpath(name).read_text(encoding="utf-8"))


def page_frame(title: str, style: str = "", script: str = "") -> tuple[str, str]:
    """Give what goes around a body. `style` and `script` are assets. The page may load nothing, and run only that."""
    policy = "default-src 'none'; style-src 'unsafe-inline'"
    if script:
        policy += f"; script-src 'sha256-{base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()}'"
    head = element(
        "head",
        element("meta", charset="utf-8"),
        element("meta", http_equiv="Content-Security-Policy", content=policy),
        element("meta", name="viewport", content="width=device-width, initial-scale=1"),
        element("title", title),
        element("style", asset("page.css"), asset("spans.css"), style),
    )
    return (
        f'<!doctype html>\n<html lang="en">{head}<body><main>{element("h1", title)}\n',
        f"</main>{element('script', script) if script else ''}</body></html>\n",
    )


def _escape(text: str) -> str:
    return text if isinstance(text, Markup) else escape(_UNWRITABLE.sub("\ufffd", text))
