import re
import subprocess
import sys
from importlib.metadata import version

from segcrf.support.terminal import printable


def test_help_imports_nothing_heavy():
    run = subprocess.run([sys.executable, "-X", "importtime", "-m", "segcrf", "--help"], capture_output=True, text=True)
    imported = {line.rpartition("|")[2].strip() for line in run.stderr.splitlines()}
    assert "train" in run.stdout
    assert "typer" in imported
    assert imported.isdisjoint({"torch", "numba", "numpy", "onnxruntime"})


def test_the_version_is_the_packages(cli):
    assert cli("--version") == (0, f"segcrf {version('segcrf')}\n", "")


def test_in_an_install_for_tagging_only_fetch_says_what_is_missing(cli, monkeypatch, tmp_path):
    monkeypatch.setitem(sys.modules, "pooch", None)
    outcome = cli("fetch", "wnut17", "-o", tmp_path)
    assert outcome.status == 2
    assert "needs the package pooch" in outcome.err


def test_the_demo_trains_scores_and_tags(cli):
    outcome = cli("demo")
    assert outcome.status == 0
    assert "model-labelled" in outcome.out
    assert float(re.search(r"F1 ([\d.]+)", outcome.out)[1]) > 70
    assert re.search(r"0 +9  PER  \S+  Mira Voss", outcome.out)


def test_a_terminal_is_shown_escape_codes_and_does_not_obey_them():
    assert printable("[red]Mira\x1b[2J\u202e é\ud800") == "[red]Mira\\x1b[2J\\u202e é\\ud800"
