"""The manual: its examples run, its links lead somewhere, and its settings are the real ones."""

import gzip
import json
import re
import shlex
import shutil
import tomllib
import typing
from importlib import import_module
from operator import attrgetter
from pathlib import Path

import pytest

from docs import make_api
from segcrf.service.limits import Limits
from tests.corpora import people_and_places, write_columns
from tests.manual import ROOT, examples
from tests.settings import resolve_config

PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]
TUTORIAL = ROOT / "docs" / "tutorial.md"
# These need a server, a cluster, a GPU or the network. The tests of the service and of Spark run theirs.
ELSEWHERE = re.compile(r"segcrf serve|spanish\.segcrf|segcrf fetch|spark\.|google-bert/|--device cuda")


@pytest.fixture
def folder(tmp_path, tiny_model, monkeypatch):
    """A working folder with every file that an example names."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("segcrf.training.examples._MOST_EPOCHS", 8)  # Enough for two sentences.
    monkeypatch.setattr("segcrf.training.teachers.rules._FEWEST_TOKENS", 1000)
    for name in "conll2003", "news":
        Path(name).mkdir()
    for name in "train", "dev", "test", "more", "other-corpus":
        write_columns(Path(f"{name}.conll"), people_and_places(2))
    write_columns(Path("checked.conll"), people_and_places(30, seed=1))
    for name in "train", "testa", "testb":
        shutil.copy("train.conll", f"conll2003/eng.{name}")
    for name in "ner", "bert":
        shutil.copy(tiny_model, f"{name}.segcrf")
    records = [{"text": each.text, "label": [span[:3] for span in each.spans]} for each in people_and_places(30)]
    texts = {
        "export.jsonl": "\n".join(map(json.dumps, records)),
        "glove.6B.50d.txt": "mira 1 0\nlisbon 0 1",
        "rules.toml": examples(ROOT / "docs" / "rules.md")[0][1],
        "drugs.txt": "ibuprofen\nTarn",
        "news.paths": "01\tMira\t2",
        "tickets.csv.gz": "id,body\n1,Mira ran",
        **dict.fromkeys(["news.txt", "news/monday.txt", "more-news.txt.gz"], "Mira flew to Lisbon .\nTarn froze"),
        **dict.fromkeys(["places.lst", "cities.lst", "rivers.lst.gz"], "Lisbon\nTarn (river)"),
        **dict.fromkeys(["people.lst", "firms.lst"], "Mira Voss"),
    }
    for name, text in texts.items():
        Path(name).write_bytes(gzip.compress(text.encode()) if name.endswith(".gz") else text.encode())


def run_pipeline(cli, line):
    piped = ""
    for command in line.split(" | "):
        program, *arguments = shlex.split(command, comments=True)
        if program == "echo":
            piped = " ".join(arguments)
        else:
            status, piped, messages = cli(*arguments, stdin=piped)
            assert status == 0, f"{command}\n{messages}"


@pytest.mark.usefixtures("folder", "own_kinds")
@pytest.mark.parametrize(
    "page", [page for page in PAGES if "segcrf" in str(examples(page)) and page != TUTORIAL], ids=lambda page: page.name
)
def test_the_examples_run(cli, page):
    run_examples(cli, page)


def test_each_step_of_the_tutorial_gains_on_a_small_part_of_its_corpus(cli, data, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("segcrf.training.examples._MOST_EPOCHS", 8)
    Path("ncbi-disease").mkdir()
    for name in "ncbi-disease/train.tsv", "ncbi-disease/devel.tsv":
        Path(name).write_text("\n\n".join((data / name).read_text().split("\n\n")[::10]))
    Path("diseases.toml").write_text(dict(examples(TUTORIAL))["toml"])
    run_examples(cli, TUTORIAL)
    scores = [
        json.loads(cli("eval", model, data / "ncbi-disease/devel.tsv", "--json").out)["f1"]
        for model in ("diseases.toml", "1.segcrf", "2.segcrf")
    ]
    assert scores[0] + 5 < scores[1] < scores[2] - 5


def run_examples(cli, page):
    names = {"__name__": "example"}
    for kind, code in examples(page):
        if kind == "python" and not ELSEWHERE.search(code):
            exec(code, names)
        elif kind in ("sh", "console"):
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


def test_the_papers_equations_name_code_that_exists():
    page = (ROOT / "docs" / "papers.md").read_text(encoding="utf-8")
    places = re.findall(r"`([\w/]+)\.py`(?:, `([\w.]+)`)?", page)
    assert len(places) > 5
    for path, name in places:
        module = import_module(f"segcrf.{path.replace('/', '.')}")
        assert not name or callable(attrgetter(name)(module))


def test_the_reference_is_up_to_date():
    assert make_api.PAGE.read_text(encoding="utf-8") == make_api.render(), "Run `make docs`."


def test_the_reference_names_only_types_that_it_explains_or_that_are_standard():
    page = make_api.PAGE.read_text(encoding="utf-8")
    named = set(re.findall(r"\b_*[A-Z]\w+", " ".join(code for _, code in examples(make_api.PAGE))))
    explained = set(re.findall(r"^### `(?:\w+\.)*(\w+)`", page, re.MULTILINE))
    assert named - explained - {*typing.__all__, "PathLike", "None", "True", "False"} == {"Tensor", "DataFrame"}


def test_the_table_of_settings_is_the_default_preset():
    page = (ROOT / "docs" / "training.md").read_text(encoding="utf-8").partition("## Settings")[2]
    rows = re.findall(r"^\| `([\w.]+)` \| `(.+?)` \|", page, re.MULTILINE)
    listed = tomllib.loads("\n".join(f"{name} = {value}" for name, value in rows))
    assert listed | {"preset": "default"} == resolve_config("default", None).every_setting()


@pytest.mark.parametrize(
    ("row", "constants"),
    [
        ("A document", "document.offsets.MAX_TOKENS document.offsets.MAX_CHARACTERS"),
        ("JSON nesting", "formats.json_values.MAX_NESTING"),
        ("XML nesting", "formats.xml_events.MAX_NESTING"),
        ("Columns in a file", "formats.table.MAX_COLUMNS"),
        ("A tag or a label", "document.spans.MAX_LABEL_LENGTH"),
        ("Labels in a model", "training.data.MAX_LABELS"),
        ("`--threshold`", "document.spans.LOWEST_THRESHOLD"),
        ("`--n-best`", "tagging.tagger.MAX_ALTERNATIVES"),
        ("`audit --folds`", "training.auditing.folds.MAX_FOLDS"),
        ("`suggest -n`", "tagging.suggestions.api.MAX_SUGGESTIONS"),
        ("Gazetteers", "features.knowledge.gazetteers.MAX_LISTS features.knowledge.gazetteers.MAX_MATCH_TOKENS"),
        ("A pattern", "tagging.rules.patterns.SECONDS tagging.rules.patterns.SECONDS_PER_MILLION"),
        ("`clusters -k`", "features.knowledge.brown.MAX_CLUSTERS"),
        ("A word vector", "features.knowledge.vector_files.MAX_WIDTH"),
        ("Document context", "features.layout.PASSAGE_TOKENS"),
        (
            "The report of `eval`",
            " ".join(f"evaluation.report.page.MAX_{name}" for name in ("ERRORS", "MATRIX_LABELS", "CURVES")),
        ),
    ],
)
def test_the_table_of_limits_has_the_real_ones(row, constants):
    places = (constant.rpartition(".") for constant in constants.split())
    assert numbers_in("limits.md", row) == [
        getattr(import_module(f"segcrf.{module}"), name) for module, _, name in places
    ]


def test_the_services_limits_are_the_real_ones():
    rows = "Bytes in a body", "Texts in a request", "Requests arriving", "Seconds for a body"
    defaults = list(vars(Limits()).values())
    assert [number for row in rows for number in numbers_in("deployment.md", row)] == defaults
    assert numbers_in("limits.md", "A request to `serve`") == defaults


@pytest.mark.parametrize("extra", ["serve", "spark", "spacy", "parquet"])
def test_the_packages_to_add_without_torch_are_the_extras(extra):
    extras = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]["optional-dependencies"]
    listed = shlex.split(second_cell("deployment.md", f"`{extra}`").replace("`", ""))
    assert listed == [requirement.partition(">")[0] for requirement in extras[extra]]


def second_cell(page, row):
    lines = (ROOT / "docs" / page).read_text(encoding="utf-8").splitlines()
    return next(line for line in lines if line.startswith(f"| {row} ")).split("|")[2]


def numbers_in(page, row):
    return [float(number.replace(",", "")) for number in re.findall(r"\d[\d,]*(?:\.\d+)?", second_cell(page, row))]
