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
    ],
)
def test_no_command_overwrites_its_input(cli, folder, command):
    outcome = cli(*command.split())
    assert outcome.status == 2
    assert "would overwrite its input" in outcome.err
    assert {path.read_text() for path in folder.rglob("*") if path.is_file()} == {"Mira NNP B-PER\n"}


def test_a_name_that_promises_another_format_is_pointed_out(cli, folder):
    assert "Only --to chooses" in cli("convert", "data", "-o", "out.conll").err
    assert "warning" not in cli("convert", "data", "-o", "out.conll", "--to", "conll").err
