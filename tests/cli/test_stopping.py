"""Signals, closed streams and a lack of memory end a command without a crash, a traceback or a stray file."""

import os
import signal
import stat
import subprocess
import sys

import pytest

import segcrf

SEGCRF = [sys.executable, "-m", "segcrf"]


def restore_signals():  # A shell turns some off for the jobs that it runs in the background.
    for number in signal.SIGINT, signal.SIGHUP:
        signal.signal(number, signal.SIG_DFL)


@pytest.mark.parametrize(("name", "status"), [("SIGINT", 130), ("SIGTERM", -15), ("SIGHUP", -1)])
def test_a_signal_leaves_the_earlier_output_and_no_draft(tiny_model, tmp_path, name, status):
    output = tmp_path / "out.jsonl"
    output.write_text("earlier")
    output.chmod(0o640)
    pipes = {"stdin": subprocess.PIPE, "stderr": subprocess.PIPE, "bufsize": 0}
    with subprocess.Popen([*SEGCRF, "tag", tiny_model, "-o", output], preexec_fn=restore_signals, **pipes) as process:
        process.stdin.write(b"Mira ran\n")
        assert process.stderr.readline().startswith(b"Reading standard input")
        assert [stat.S_IMODE(path.stat().st_mode) for path in tmp_path.iterdir()] == [0o640] * 2
        process.send_signal(getattr(signal, name))
        assert (process.wait(120), process.stderr.read().strip()) == (status, b"")
    assert [(path, path.read_text()) for path in tmp_path.iterdir()] == [(output, "earlier")]


def test_saving_leaves_a_programs_own_handlers_alone(tiny_model, tmp_path, monkeypatch):
    tagger, heard = segcrf.load(tiny_model), []
    monkeypatch.setattr(os, "fsync", lambda _: signal.raise_signal(signal.SIGTERM))
    before = signal.signal(signal.SIGTERM, lambda *_: heard.append("SIGTERM")), signal.getsignal(signal.SIGHUP)
    try:
        tagger.save(tmp_path / "model")
    finally:
        signal.signal(signal.SIGTERM, before[0])
    assert (heard, signal.getsignal(signal.SIGHUP)) == (["SIGTERM"], before[1])
    assert segcrf.load(tmp_path / "model").labels == tagger.labels


def test_ctrl_c_at_any_moment_of_tagging_is_a_keyboard_interrupt(tiny_model):
    program = """
import signal, sys, segcrf
tagger, texts = segcrf.load(sys.argv[1]), ["Mira Voss flew to Lisbon. " * 20] * 50
list(tagger.tag_many(texts))
signal.signal(signal.SIGINT, signal.default_int_handler)
signal.signal(signal.SIGALRM, lambda *_: signal.raise_signal(signal.SIGINT))
for step in range(1, 301):
    try:
        signal.setitimer(signal.ITIMER_REAL, step * 5e-5)
        for _ in range(20):
            list(tagger.tag_many(texts))
    except KeyboardInterrupt:
        pass
    signal.setitimer(signal.ITIMER_REAL, 0)
print(tagger.tag("Mira Voss ran")[0].text)
"""
    run = subprocess.run([sys.executable, "-c", program, tiny_model], capture_output=True, text=True)
    assert (run.returncode, run.stdout) == (0, "Mira Voss\n"), run.stderr


@pytest.mark.parametrize(
    ("line", "status", "message"),
    [
        ("convert a.conll >&-", 2, "error:"),
        ("inspect a.conll >&-", 2, "error:"),
        ("convert <&-", 2, "error:"),
        ("convert a.conll >/dev/full", 2, "No space left"),
        ("inspect a.conll >/dev/full", 2, "No space left"),
        ("convert a.conll -o b.jsonl <&- >&- 2>&- && test $(wc -l <b.jsonl) = 1", 0, ""),
    ],
)
def test_a_closed_or_full_stream_is_one_message(tmp_path, line, status, message):
    if "/dev/full" in line and sys.platform != "linux":
        pytest.skip("Only Linux has a device that is always full.")
    (tmp_path / "a.conll").write_text("Mira B-PER\nran O\n")
    run = subprocess.run(["sh", "-c", f'"$@" {line}', "sh", *SEGCRF], cwd=tmp_path, capture_output=True, text=True)
    assert (run.returncode, run.stderr.count("error:")) == (status, bool(status))
    assert message in run.stderr
    assert "Error" not in run.stderr


@pytest.mark.parametrize("command", ["convert", "inspect"])
def test_a_pipe_that_nobody_reads_ends_a_command_quietly(command):
    reading, writing = os.pipe()
    os.close(reading)
    with os.fdopen(writing) as pipe:
        run = subprocess.run([*SEGCRF, command], input=b"Mira B-PER\n", stdout=pipe, stderr=subprocess.PIPE)
    assert (run.returncode, run.stderr.lower().count(b"error")) == (1, 0)


def exhaust_numpy(*_, **__):
    import numpy as np

    np.empty(2**60, np.uint8)


def exhaust_torch(*_, **__):
    import torch

    torch.empty(2**60, dtype=torch.uint8)


@pytest.mark.parametrize("exhaust", [exhaust_numpy, exhaust_torch])
@pytest.mark.parametrize(
    "step", ["zipfile.ZipFile.open", "segcrf.tagging.runtime.open_engine", "segcrf.tagging.runtime.Runtime.tag_batch"]
)
def test_a_lack_of_memory_is_named_and_no_model_is_blamed(cli, tiny_model, tmp_path, monkeypatch, step, exhaust):
    monkeypatch.setattr(step, exhaust)
    outcome = cli("tag", tiny_model, "-o", tmp_path / "out", stdin="Mira ran")
    assert (outcome.status, list(tmp_path.iterdir())) == (2, [])
    assert "error: There is not enough memory" in outcome.err


def test_a_users_words_are_not_taken_for_a_lack_of_memory(cli, tmp_path):
    for arguments in [tmp_path / "out of memory"], ["--format", "out of memory"]:
        assert "out of memory" in cli("convert", *arguments).err
