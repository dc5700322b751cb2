import json
import signal
import subprocess
import sys

import pytest

import segcrf
from segcrf.tagging import runtime_of
from tests.corpora import people_and_places, write_columns


@pytest.fixture
def corpus(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return write_columns(tmp_path / "corpus.conll", people_and_places(80)).name


def test_train_then_eval_then_tag(cli, corpus):
    trained = cli("train", corpus, "--dev", corpus, "-o", "model", "--preset", "fast", "--epochs", 6, "--threads", 1)
    assert (trained.status, trained.out) == (0, "")
    assert "Epoch 2 of 6" in trained.err
    assert "100% of the dev texts are also training texts" in trained.err
    assert f"dev F1 {json.loads(cli('eval', 'model', corpus, '--json').out)['f1']:.2f}" in trained.err
    record = json.loads(cli("tag", "model", stdin="Mira Voss flew to Lisbon.\n").out)
    assert [span["text"] for span in record["spans"]] == ["Mira Voss", "Lisbon"]


def test_a_models_printed_settings_train_the_same_model(cli, corpus, tmp_path):
    shared = ["train", corpus, "--dev", "none", "--seed", 3, "--device", "cpu", "--max-time", 1e9, "--threads", 1]
    cli(*shared, "-o", "first", "--preset", "fast", "--epochs", 1, "--tokenizer", "whitespace")
    (tmp_path / "config.toml").write_text(cli("inspect", "first", "--config").out)
    cli(*shared, "-o", "second", "--config", "config.toml")
    assert (tmp_path / "first").read_bytes() == (tmp_path / "second").read_bytes()


def test_knowledge_flags_reach_the_model_and_init_keeps_it(cli, corpus, tmp_path):
    for name, content in {"vectors": "mira 1 0\n", "paths": "01\tMira\t4\n", "places": "Lisbon\n"}.items():
        (tmp_path / name).write_text(content)
    flags = ["--vectors", "vectors", "--clusters", "paths", "--gazetteer", "a=places", "--gazetteer", "b=places"]
    assert cli("train", corpus, "-o", "first", "--preset", "fast", "--epochs", 1, *flags).status == 0
    assert cli("train", corpus, "-o", "second", "--init", "first", "--epochs", 1).status == 0
    assert runtime_of(segcrf.load("second")).describe()["knowledge"] == ["clusters", "gazetteers", "vectors"]


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["-o", "missing/model"], "Cannot write missing/model"),
        (["-o", "."], "is a folder"),
        (["-o", "corpus.conll"], "would overwrite"),
        (["-o", "model", "--dev", "broken.conll"], "broken.conll, line 3"),
        (["-o", "model", "--dev", "absent.conll"], "absent.conll"),
        (["-o", "model", "--preset", "quick"], "Unknown preset"),
        (["-o", "model", "--gazetteer", "places.txt"], "NAME=FILE"),
        (["-o", "model", "--resume"], "to resume from"),
    ],
)
def test_a_mistake_stops_before_any_training(cli, corpus, tmp_path, flags, message):
    (tmp_path / "broken.conll").write_text("Mira B-PER\nran O\nfar\n\nTarn B-LOC\nfroze O\n")
    outcome = cli("train", corpus, *flags)
    assert outcome.status == 2
    assert message in outcome.err
    assert "Epoch" not in outcome.err


def test_ctrl_c_saves_a_model(corpus):
    command = [sys.executable, "-m", "segcrf", "train", corpus, "-o", "model", "--dev", "none", "--epochs", "1000000"]

    def restore_ctrl_c():  # A shell turns it off for the jobs that it runs in the background.
        signal.signal(signal.SIGINT, signal.SIG_DFL)

    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, preexec_fn=restore_ctrl_c) as process:
        next(line for line in process.stderr if line.startswith("Epoch 3 "))
        process.send_signal(signal.SIGINT)
        rest = process.stderr.read()
    assert process.returncode == 130
    assert "Traceback" not in rest
    assert segcrf.load("model").tag("Mira Voss flew to Lisbon.")
