import re
import sys
from pathlib import Path

import segcrf.corpus.collecting  # noqa: F401
from segcrf.formats.parts import readers
from segcrf.formats.report import Repair

PAGE = (Path(__file__).parents[2] / "docs" / "data.md").read_text(encoding="utf-8")


def test_each_example_gives_its_spans(read, tmp_path):
    (tmp_path / "note.txt").write_text("Mira sailed to Osk")
    examples = re.findall(r"^```(text|csv|jsonl?|ann)\n(.*?)^```", PAGE, re.DOTALL | re.MULTILINE)
    found = [
        [span.text for document in read(content, "note.ann" if kind == "ann" else "corpus") for span in document.spans]
        for kind, content in examples
    ]
    full, short = ["Mira Voss", "Osk"], ["Mira", "Osk"]
    assert found == [full, short, full, ["Mira"], ["Osk"], ["Osk"], ["Mira Voss"], short]


def test_every_repair_is_listed():
    modules = [module for name, module in list(sys.modules.items()) if readers() and name.startswith("segcrf.")]
    keys = {value.key for module in modules for value in vars(module).values() if isinstance(value, Repair)}
    listed = re.findall(r"`(\w+)`(?=[^|\n]*\|.*\|.*\|$)", PAGE.partition("**Repaired.**")[2].split("\n\n")[1], re.M)
    assert keys - {""} == set(listed)
