import re
from pathlib import Path

from segcrf.corpus.report import Repair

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
    assert [repair.name for repair in Repair if f"`{repair.name.lower()}`" not in PAGE] == []
