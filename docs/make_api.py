"""Write docs/api.md from the signatures and docstrings of the public names. `make docs` runs this."""

import inspect
import re
from importlib import import_module
from pathlib import Path
from types import NoneType, UnionType
from typing import Any, Literal, Union, get_args, get_origin

from segcrf.evaluation.counts import Counts, Scores
from segcrf.training.auditing.api import Audit

PAGE = Path(__file__).with_name("api.md")

# The modules whose `__all__` is public, each with the pages that teach it.
MODULES = {
    "segcrf": "[Data](data.md), [Training](training.md), [Teachers](teachers.md), [Bases](bases.md), "
    "[Tagging](tagging.md#in-python), [Choosing what to annotate](suggest.md), [Scoring](scoring.md#in-python), "
    "[Auditing a corpus](audit.md), [Calibration](calibration.md), [Redaction](redaction.md)",
    "segcrf.crf": "[PyTorch layers](layers.md)",
    "segcrf.compat": "[Moving from pytorch-crf](layers.md#moving-from-pytorch-crf)",
    "segcrf.html": "[Showing spans](scoring.md#showing-spans)",
    "segcrf.integrations.spark": "[Spark](deployment.md#spark)",
}
# The public methods and properties of each class. To list one here is to promise that it stays.
MEMBERS = {
    "Document": "from_text from_tags text tokens spans sentence_starts features annotated_labels tags sentences",
    "Span": "as_dict",
    "Suggestion": "",
    "Tagger": "tag tag_many alternatives redact redactions save labels",
    "Counts": "precision recall f1",
    "Lattice": "log_partition log_prob marginals best top_k sample entropy constrain",
    "SpanCRF": "loss decode forward",
    "CRF": "forward decode",
}
# Users are given these, and never construct one.
RETURNED = {"Tagger", "Suggestion", "Audit", "Scores", "Counts", "SegcrfError"}

INTRODUCTION = """\
# API reference

<!-- Made from the docstrings by `make docs`. Edit those, not this page. -->

These are the public names. Any other is internal, except the classes of [Extending](extending.md), which may still
change. The [glossary](glossary.md) explains the terms, and [Data](data.md#options) lists the options for reading files.

A shape such as [B, T, L, C] counts the items of a batch (B), their tokens (T), the longest segment's tokens (L), and
labels (C)."""
_SECTION = re.compile(r"^(Args|Attributes|Returns|Raises):\n((?: +.*\n?)+)", re.MULTILINE)
_WIDTH = 100


def render() -> str:
    contents, blocks = ["| Module | Names |", "|---|---|"], []
    for module, guides in MODULES.items():
        entries = {f"{module}.{name}": getattr(import_module(module), name) for name in import_module(module).__all__}
        if module == "segcrf":
            entries |= {"Audit": Audit, "Scores": Scores, "Counts": Counts}  # No public module has these results.
        links = (f"[`{entry.__name__}`](#{title.replace('.', '').lower()})" for title, entry in entries.items())
        contents.append(f"| `{module}` | {', '.join(links)} |")
        blocks += f"## `{module}`", f"Examples: {guides}."
        for title, entry in entries.items():
            blocks += f"### `{title}`", *describe(entry)
            for name in MEMBERS.get(entry.__name__, "").split():
                blocks += f"#### `{entry.__name__}.{name}`", *describe(getattr(entry, name))
    return "\n\n".join([INTRODUCTION, "\n".join(contents), *blocks]) + "\n"


def describe(entry: Any) -> list[str]:
    """Give the signature and the docstring of a function, a class, a method or a property."""
    if not entry.__doc__:
        raise ValueError(f"{getattr(entry, 'fget', entry).__qualname__} is public, and needs a docstring.")
    prose = _SECTION.sub(section, inspect.cleandoc(entry.__doc__)).strip()
    if isinstance(entry, property):
        declaration = f"{entry.fget.__name__}: {type_name(entry.fget.__annotations__['return'])}"
    elif entry.__name__ in RETURNED:
        return [prose]
    else:
        declaration = signature(entry)
    return [f"```py\n{declaration}\n```", prose]  # The tests run a block that is marked `python`.


def section(match: re.Match[str]) -> str:
    """Turn a docstring's section into a list, or for `Returns` into a paragraph."""
    title, body = match[1], inspect.cleandoc("\n" + match[2])
    if title == "Returns":
        return f"**Returns:** {body}\n"
    items = re.sub(r"^(\S+):", r"- `\1`:", re.sub(r"\n +", " ", body), flags=re.MULTILINE)
    return f"**{title.replace('Args', 'Arguments')}:**\n\n{items}\n"


def signature(entry: Any) -> str:
    is_class = inspect.isclass(entry)
    found = inspect.signature(entry)
    parameters: list[str] = []
    for name, parameter in found.parameters.items():
        if parameter.kind is parameter.KEYWORD_ONLY and "*" not in parameters:
            parameters.append("*")
        if name != "self":
            stars = "**" if parameter.kind is parameter.VAR_KEYWORD else ""
            default = "" if parameter.default is parameter.empty else f" = {parameter.default!r}"
            parameters.append(f"{stars}{name}: {type_name(parameter.annotation)}{default}".replace("'", '"'))
    opening = "@classmethod\n" * inspect.ismethod(entry) + f"{'class' if is_class else 'def'} {entry.__name__}("
    closing = ")" if is_class else f") -> {type_name(found.return_annotation)}"
    line = opening + ", ".join(parameters) + closing
    return line if len(line) <= _WIDTH else "\n".join([opening, *(f"    {each}," for each in parameters), closing])


def type_name(annotation: Any) -> str:
    """Write a type without its modules. An alias has been evaluated, so what it stands for is written."""
    origin, arguments = get_origin(annotation), get_args(annotation)
    if origin in (Union, UnionType):
        return " | ".join(map(type_name, arguments))
    if origin is Literal:
        return f"Literal[{', '.join(map(repr, arguments))}]"
    if origin:
        return f"{origin.__name__}[{', '.join(map(type_name, arguments))}]"
    if isinstance(annotation, str):
        return annotation
    return {None: "None", NoneType: "None", ...: "..."}.get(annotation) or annotation.__name__


if __name__ == "__main__":
    PAGE.write_text(render(), encoding="utf-8")
