from pathlib import Path

import pytest


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("data").mkdir()
    for name in ("data/a.conll", "model", "vectors"):
        Path(name).write_text("Mira NNP B-PER\n")
    Path("link").symlink_to("data/a.conll")
    return tmp_path


@pytest.mark.parametrize(
    "command",
    [
        "convert data/a.conll -o data/a.conll",
        "convert data -o link",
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
