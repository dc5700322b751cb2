"""No value on a command line is lost, or goes where it was not meant to."""

import json
from pathlib import Path

import pytest
import typer.main

import segcrf
from segcrf import SegcrfError
from segcrf.cli import _build_app

COMMANDS = typer.main.get_command(_build_app([])).commands
REPEATABLE = {"--map", "--dev", "--labelled", "--unlabelled", "--gazetteer", "--exclude", "--filter", "--labels"}
REPEATABLE |= {"--keep", "--threshold"}


@pytest.fixture
def given(cli, monkeypatch):
    """What `segcrf train` passes on."""

    def run(line):
        seen = {}

        def note(train, dev, **options):
            seen.update(options, train=train, dev=dev)
            raise SegcrfError("Noted.")

        monkeypatch.setattr(segcrf, "train", note)
        assert cli("train", *line.split()).err == "error: Noted.\n"
        return seen

    return run


@pytest.mark.parametrize(
    ("line", "train", "dev"),
    [
        ("t --dev a b c -o m", "t", "abc"),
        ("t --dev=a b -o m", "t", "ab"),
        ("t --dev a --dev b -o m", "t", "ab"),
        ("t u -o m --dev a b --seed 1 v", "tuv", "ab"),
        ("- --resume --dev a b -o m", "-", "ab"),
        ("--dev a t -o m", "t", "a"),
        ("--dev a -o m t u", "tu", "a"),
        ("-o m --dev a -- t u", "tu", "a"),
    ],
)
def test_the_files_after_dev_are_never_trained_on(given, line, train, dev):
    seen = given(line)
    assert (seen["train"], seen["dev"]) == (list(train), list(dev))


def test_other_options_take_several_files_too(given):
    seen = given("t --unlabelled a b --unlabelled c --gazetteer x=d y=e -o m --dev none")
    assert (seen["train"], seen["dev"]) == (["t"], "none")
    assert (seen["unlabelled"], seen["gazetteers"]) == (list(map(Path, "abc")), {"x": "d", "y": "e"})


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("train --dev a b t -o m", "unclear which files belong to --dev"),
        ("train --dev a b -o m t", "unclear which files belong to --dev"),
        ("train --unlabelled a b t -o m", "unclear which files belong to --unlabelled"),
        ("gazetteer --exclude a b c -o d", "unclear which files belong to --exclude"),
        ("train t --dev none u -o m", "either files or none"),
        ("train t -o m --output=n", "--output is given 2 times"),
    ],
)
def test_a_doubtful_line_is_refused(cli, line, message):
    outcome = cli(*line.split())
    assert outcome.status == 2
    assert message in outcome.err


@pytest.mark.parametrize("name", COMMANDS)
def test_the_last_value_of_an_option_never_wins(cli, name):
    for option in COMMANDS[name].params:
        if option.param_type_name == "option" and not option.is_flag:
            flag = max(option.opts, key=len)
            assert option.multiple == (flag in REPEATABLE)
            if not option.multiple:
                assert f"{flag} is given 2 times" in cli(name, flag, 1, flag, 2).err


def test_repeated_labels_all_count(cli):
    corpus = "Mira B-PER\nTarn B-LOC\nApex B-ORG\nMay B-DATE\n"
    record = json.loads(cli("convert", "--labels", "PER", "--labels", "LOC,DATE", stdin=corpus).out)
    assert [span["label"] for span in record["spans"]] == ["PER", "LOC", "DATE"]
