import json
import os
import pty
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import segcrf
from segcrf import SegcrfError
from tests.corpora import people_and_places, write_columns

QUICK = {"preset": "fast", "epochs": 1, "threads": 1}


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("data").mkdir()
    for name in ("data/a.conll", "model", "vectors"):
        Path(name).write_text("Mira NNP B-PER\n")
    Path("link").symlink_to("data/a.conll")
    Path("twin").hardlink_to("data/a.conll")
    return tmp_path


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def shell(line, **options):
    command = ["sh", "-c", f'segcrf() {{ "$0" -m segcrf "$@"; }}; {line}', sys.executable]
    return subprocess.run(command, stderr=subprocess.PIPE, text=True, timeout=300, **options)


@pytest.mark.parametrize(
    "command",
    [
        "convert data/a.conll -o data/a.conll",
        "convert data -o link",
        "convert data -o twin",
        "gazetteer vectors -o vectors",
        "train twin --teacher model --unlabelled vectors -o model",
        "tag model data/a.conll -o data/a.conll",
        "tag model data/a.conll -o model",
        "train data -o data/a.conll",
        "train link --vectors vectors -o vectors",
        "clusters data -o data/a.conll",
        "ensemble model vectors -o model",
        "gazetteer vectors --filter data -o data/a.conll",
        "gazetteer vectors --exclude model -o model",
    ],
)
def test_no_command_overwrites_its_input(cli, folder, command):
    outcome = cli(*command.split())
    assert outcome.status == 2
    assert "would overwrite its input" in outcome.err
    assert {path.read_text() for path in folder.rglob("*") if path.is_file()} == {"Mira NNP B-PER\n"}


@pytest.mark.parametrize("command", ["train data", "clusters data", "ensemble model vectors", "gazetteer vectors"])
def test_no_command_makes_a_file_named_as_standard_output(cli, folder, command):
    outcome = cli(*command.split(), "-o", "-")
    assert (outcome.status, Path("-").exists()) == (2, False)
    assert "Give a file name" in outcome.err


@pytest.mark.parametrize(
    ("to", "fitting", "misleading"),
    [
        ("jsonl", "out.json", "out.conll"),
        ("conll", "out.tsv", "out.jsonl"),
        ("html", "out.HTML", "out.html.gz"),
        ("doccano", "out", "out.html"),
        ("label-studio", "out.json", "out.jsonl"),
    ],
)
def test_a_name_that_promises_another_format_is_pointed_out(cli, tiny_model, folder, to, fitting, misleading):
    for command in [["tag", tiny_model], *[["convert"]] * (to in ("jsonl", "conll"))]:
        assert "Only --to chooses" in cli(*command, "data/a.conll", "--to", to, "-o", misleading).err
        assert "warning" not in cli(*command, "data/a.conll", "--to", to, "-o", fitting).err


@pytest.mark.parametrize(("read", "written"), [("note.txt", "note.ann"), ("note.ann", "note.txt")])
@pytest.mark.parametrize("command", ["convert", "tag model", "clusters"])
def test_neither_half_of_a_brat_pair_is_overwritten(cli, folder, command, read, written):
    Path("note.txt").write_text("Mira ran")
    Path("note.ann").write_text("T1\tPER 0 4\tMira\n")
    before = contents(folder)
    assert "would overwrite its input" in cli(*command.split(), read, "-o", written).err
    assert contents(folder) == before


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("tag ner data -o old", "it holds a segcrf model"),
        ("convert data -o old", "it holds a segcrf model"),
        ("eval ner data --report old", "it holds a segcrf model"),
        ("eval ner data --errors old", "it holds a segcrf model"),
        ("clusters data -o old", "it holds a segcrf model"),
        ("gazetteer vectors -o old", "it holds a segcrf model"),
        ("convert data --split 80,20 -o .", "it holds a segcrf model"),
        ("train data -o vectors", "is not a segcrf model"),
        ("ensemble ner old -o vectors", "is not a segcrf model"),
    ],
)
def test_a_model_replaces_only_a_model_and_only_a_model_does(cli, tiny_model, folder, command, message):
    for name in "ner", "old", "test.jsonl":
        shutil.copy(tiny_model, name)
    before = contents(folder)
    outcome = cli(*command.split())
    assert (outcome.status, contents(folder)) == (2, before)
    assert message in outcome.err


def test_python_keeps_the_same_rule(tiny_model, folder):
    before = contents(folder)
    for corpus in "data/a.conll", [Path("link")], "data":
        with pytest.raises(SegcrfError, match="would overwrite its input"):
            segcrf.train(corpus, output="data/a.conll")
    for corpus in segcrf.read("data/a.conll"), Path("data").glob("*"):
        with pytest.raises(SegcrfError, match="is not a segcrf model"):
            segcrf.train(corpus, output="data/a.conll")
    with pytest.raises(SegcrfError, match="is not a segcrf model"):
        segcrf.load(tiny_model).save("vectors")
    assert contents(folder) == before


def test_a_model_replaces_an_empty_file_and_then_itself_even_among_its_data(tmp_path):
    write_columns(tmp_path / "corpus.conll", people_and_places(20))
    (model := tmp_path / "ner.segcrf").touch()
    saved = set()
    for seed in 0, 1:
        segcrf.train(tmp_path, output=model, seed=seed, **QUICK)
        segcrf.load(model).save(model)
        saved.add(model.read_bytes())
    assert len(saved) == 2


@pytest.mark.parametrize("output", ["/dev/stdout >>log", "/dev/fd/3 3>>log", "- >>log"])
def test_a_file_that_the_shell_appends_to_keeps_its_start(folder, output):
    Path("log").write_text("earlier\n")
    assert shell(f"segcrf convert link -o {output}").returncode == 0
    earlier, record = Path("log").read_text().splitlines()
    assert (earlier, json.loads(record)["text"]) == ("earlier", "Mira")


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("tag ner vectors >>vectors", "would add to its input"),
        ("tag ner <vectors >>vectors", "would add to its input"),
        ("tag ner -o vectors <vectors", "would overwrite its input"),
        ("inspect data >>link", "would add to its input"),
        ("convert data >>ner", "it holds a segcrf model"),
        ("eval ner data --errors vectors >>vectors", "uses it for something else"),
    ],
)
def test_a_redirection_hides_nothing(tiny_model, folder, line, message):
    shutil.copy(tiny_model, "ner")
    before = contents(folder)
    run = shell(f"ulimit -f 10000; segcrf {line}")
    assert (run.returncode, contents(folder)) == (2, before)
    assert message in run.stderr


@pytest.mark.parametrize("output", ["", "-o /dev/stdout", "-o /dev/stderr 2>&1"])
def test_a_terminal_is_shown_escape_codes_as_text(folder, output):
    Path("codes.conll").write_text("\x1b[2J O\n\x9b1m O\n", encoding="utf-8")
    screen, terminal = pty.openpty()
    with os.fdopen(screen, "rb", 0) as shown, os.fdopen(terminal):
        assert shell(f"segcrf convert codes.conll --to conll {output} && echo END", stdout=terminal).returncode == 0
        text = b""
        while b"END" not in text:
            text += shown.read(4096)
    assert b"\\x1b[2J\tO\r\n\\x9b1m\tO" in text
