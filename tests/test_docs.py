"""The manual: its examples run, its links lead somewhere, and its settings are the real ones."""

import gzip
import json
import re
import shlex
import shutil
import tomllib
from pathlib import Path

import pytest

from segcrf.bundle.config import Config
from tests.corpora import people_and_places, write_columns

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted((ROOT / "docs").glob("*.md"))]
# These need a server, a cluster or the network. Their own tests stand in for them.
ELSEWHERE = re.compile(r"segcrf serve|segcrf fetch|spark\.|google-bert/")


@pytest.fixture
def folder(tmp_path, tiny_model, monkeypatch):
    """A working folder with every file that an example names."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("segcrf.training.examples._MOST_EPOCHS", 8)  # Enough for two sentences.
    for name in "conll2003", "news":
        Path(name).mkdir()
    for name in "train", "dev", "test", "more", "other-corpus":
        write_columns(Path(f"{name}.conll"), people_and_places(2))
    for name in "train", "testa", "testb":
        shutil.copy("train.conll", f"conll2003/eng.{name}")
    for name in "ner", "bert":
        shutil.copy(tiny_model, f"{name}.segcrf")
    records = [{"text": each.text, "label": [span[:3] for span in each.spans]} for each in people_and_places(30)]
    texts = {
        "export.jsonl": "\n".join(map(json.dumps, records)),
        "glove.6B.50d.txt": "mira 1 0\nlisbon 0 1",
        "news.paths": "01\tMira\t2",
        "tickets.csv.gz": "id,body\n1,Mira ran",
        **dict.fromkeys(["news.txt", "news/monday.txt", "more-news.txt.gz"], "Mira flew to Lisbon .\nTarn froze"),
        **dict.fromkeys(["places.lst", "cities.lst", "rivers.lst.gz"], "Lisbon\nTarn (river)"),
        **dict.fromkeys(["people.lst", "firms.lst"], "Mira Voss"),
    }
    for name, text in texts.items():
        Path(name).write_bytes(gzip.compress(text.encode()) if name.endswith(".gz") else text.encode())


def examples(page):
    return re.findall(r"^```(python|sh|console)\n(.*?)^```", page.read_text(encoding="utf-8"), re.DOTALL | re.MULTILINE)


def run_pipeline(cli, line):
    piped = ""
    for command in line.split(" | "):
        program, *arguments = shlex.split(command, comments=True)
        if program == "echo":
            piped = " ".join(arguments)
        else:
            status, piped, messages = cli(*arguments, stdin=piped)
            assert status == 0, f"{command}\n{messages}"


@pytest.mark.usefixtures("folder")
@pytest.mark.parametrize(
    "page", [page for page in PAGES if "segcrf" in str(examples(page))], ids=lambda page: page.name
)
def test_the_examples_run(cli, page):
    names = {}
    for kind, code in examples(page):
        if kind == "python" and not ELSEWHERE.search(code):
            exec(code, names)
        elif kind != "python":
            prompt = r"\$ " if kind == "console" else ""
            for line in re.findall(rf"^{prompt}((?:echo|segcrf) .*)", code.replace("\\\n", ""), re.MULTILINE):
                if not ELSEWHERE.search(line):
                    run_pipeline(cli, line)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#\s]*)#?([^)\s]*)\)", page.read_text(encoding="utf-8")):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]


def test_the_table_of_settings_is_the_default_preset():
    page = (ROOT / "docs" / "training.md").read_text(encoding="utf-8").partition("## Settings")[2]
    rows = re.findall(r"^\| `([\w.]+)` \| `(.+?)` \|", page, re.MULTILINE)
    listed = tomllib.loads("\n".join(f"{name} = {value}" for name, value in rows))
    assert listed == Config().model_dump(mode="json", exclude={"preset"})
