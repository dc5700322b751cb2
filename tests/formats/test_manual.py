import re
import sys

import pytest

import segcrf.corpus.collecting  # noqa: F401
from segcrf.formats.parts import readers
from segcrf.formats.report import Repair
from tests.manual import ROOT

DATA, FORMATS = ((ROOT / "docs" / name).read_text(encoding="utf-8") for name in ("data.md", "formats.md"))


def test_each_example_gives_its_spans(read, tmp_path):
    (tmp_path / "note.txt").write_text("Mira sailed to Osk")
    examples = re.findall(r"^```(text|csv|jsonl?|ann)\n(.*?)^```", FORMATS, re.DOTALL | re.MULTILINE)
    found = [
        [span.text for document in read(content, "note.ann" if kind == "ann" else "corpus") for span in document.spans]
        for kind, content in examples
    ]
    full, short = ["Mira Voss", "Osk"], ["Mira", "Osk"]
    quoted = ["Mira", "Osk", "Osk", "Tarn"]
    assert found == [
        full,
        ["Osk Bank", "Osk", "Tarn"],
        short,
        full,
        ["Mira"],
        ["Osk"],
        ["Osk"],
        ["Mira Voss"],
        short[::-1],
        ["Mira Voss"],
        quoted,
        short,
    ]


@pytest.mark.parametrize("kind", ["conllu", "webanno", "pubtator", "xml"])
def test_the_example_of_a_format_with_its_own_syntax_gives_its_spans(read, kind):
    (content,) = re.findall(rf"^```{kind}\n(.*?)^```", FORMATS, re.DOTALL | re.MULTILINE)
    assert [(span.text, span.label) for document in read(content) for span in document.spans] == [
        ("Mira", "PER"),
        ("Osk", "LOC"),
    ]


def test_every_repair_is_listed():
    modules = [module for name, module in list(sys.modules.items()) if readers() and name.startswith("segcrf.")]
    keys = {value.key for module in modules for value in vars(module).values() if isinstance(value, Repair)}
    listed = re.findall(r"`(\w+)`(?=[^|\n]*\|.*\|.*\|$)", DATA.partition("**Repaired.**")[2].split("\n\n")[1], re.M)
    assert keys - {""} == set(listed)
