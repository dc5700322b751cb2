"""`segcrf tag --threads` on a file large enough to be shared among processes."""

import json
import multiprocessing
import os
import signal
import subprocess
import sys
from multiprocessing.connection import Connection

import pytest

from segcrf import SegcrfError, load, train
from segcrf.support import worker
from segcrf.tagging import workers
from segcrf.tagging.streams import SMALLEST_SHARED_BYTES, TagOptions, tag_stream
from tests.corpora import people_and_places

LINES, BAD_LINE = 400, 333


def large_file(folder, kind):
    """Mostly spaces, which cost little to tag. One line does not decode, and one is empty."""
    texts = [f"Mira Voss saw {number} ships.".ljust(SMALLEST_SHARED_BYTES // (LINES - 10)) for number in range(LINES)]
    lines = [(text if kind == "txt" else json.dumps({"text": text, "id": 7})).encode() for text in texts]
    lines[100], lines[BAD_LINE - 1] = b"", b"\xff"
    path = folder / f"large.{kind}"
    path.write_bytes(b"\r\n".join(lines))
    return path


@pytest.mark.parametrize(("kind", "on_error", "status"), [("txt", "keep", 0), ("jsonl", "fail", 2)])
@pytest.mark.parametrize("start", sorted({worker.START_METHOD, "spawn"}))
def test_output_is_that_of_one_thread(cli, tiny_model, tmp_path, monkeypatch, start, kind, on_error, status):
    monkeypatch.setattr(worker, "START_METHOD", start)
    arguments = "tag", tiny_model, large_file(tmp_path, kind), "--on-error", on_error
    alone, shared = cli(*arguments), cli(*arguments, "--threads", 2)
    assert shared == alone
    assert shared.status == status
    assert f"line {BAD_LINE}" in shared.err
    assert len(shared.out.splitlines()) == (LINES if on_error == "keep" else BAD_LINE - 2)
    assert not multiprocessing.active_children()


def test_workers_can_run_a_graph_that_the_command_has_opened(cli, tmp_path):
    model = tmp_path / "graph.segcrf"
    config = {"encoder": {"kind": "bilstm"}}
    train(people_and_places(), dev="none", preset="fast", config=config, epochs=2, threads=1, output=model)
    arguments = "tag", model, large_file(tmp_path, "txt"), "--on-error", "keep"
    shared = cli(*arguments, "--threads", 2)
    assert shared == cli(*arguments)
    assert "Mira Voss" in json.loads(shared.out.splitlines()[0])["spans"][0]["text"]


@pytest.mark.parametrize("start", sorted({worker.START_METHOD, "spawn"}))
def test_workers_have_the_rules(cli, tiny_model, tmp_path, monkeypatch, start):
    monkeypatch.setattr(worker, "START_METHOD", start)
    (rules := tmp_path / "rules.toml").write_text("[SHIP]\nterms = ['ships']\npatterns = ['\\d+']")
    arguments = "tag", tiny_model, large_file(tmp_path, "txt"), "--on-error", "keep", "--rules", rules
    shared = cli(*arguments, "--threads", 2)
    assert shared == cli(*arguments)
    spans = json.loads(shared.out.splitlines()[-1])["spans"]
    assert [span["text"] for span in spans if span["label"] == "SHIP"] == [str(LINES - 1), "ships"]


def test_a_killed_worker_is_a_plain_error(tiny_model, tmp_path):
    def kill_workers(content):
        for child in multiprocessing.active_children():
            child.kill()

    with pytest.raises(SegcrfError, match="worker process was killed"):
        tag_stream(
            load(tiny_model), [large_file(tmp_path, "txt")], kill_workers, TagOptions(threads=2, on_error="keep")
        )


def die_while_answering(first):
    def send_all_but_a_byte(connection, message):
        os.write(connection.fileno(), message[:-1])
        os._exit(1)

    Connection._send = send_all_but_a_byte


def refuse(first):
    raise SegcrfError(f"Line {first} is refused.")


@pytest.mark.parametrize(("tag", "message"), [(die_while_answering, "was killed"), (refuse, "Line 1 is refused")])
def test_a_worker_that_cannot_answer_ends_the_run_with_the_cause(tag, message):
    with pytest.raises(SegcrfError, match=message):
        list(workers.map_in_workers(tag, [1], 2))
    assert not multiprocessing.active_children()


@pytest.mark.usefixtures("ctrl_c_raises")
@pytest.mark.parametrize("step", ["Worker", "_end"])
def test_ctrl_c_as_workers_start_or_end_is_answered_and_leaves_none(tiny_model, tmp_path, monkeypatch, step):
    original, done = getattr(workers, step), []

    def interrupted(*arguments, **options):
        if not done:
            signal.raise_signal(signal.SIGINT)
        done.append(original(*arguments, **options))
        return done[-1]

    monkeypatch.setattr(workers, step, interrupted)
    with pytest.raises(KeyboardInterrupt):
        tag_stream(load(tiny_model), [large_file(tmp_path, "txt")], len, TagOptions(threads=2, on_error="keep"))
    assert len(done) == (2 if step == "Worker" else 1)
    assert not multiprocessing.active_children()


def test_workers_end_with_a_killed_command(tiny_model, tmp_path):
    command = [sys.executable, "-m", "segcrf", "tag", tiny_model, large_file(tmp_path, "txt"), "--threads", "2"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
        assert "spans" in json.loads(process.stdout.readline())
        process.kill()
        process.communicate(timeout=60)  # The workers hold the pipe open for as long as they live.
