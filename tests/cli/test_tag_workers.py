"""`segcrf tag --threads` on a file large enough to be shared among processes."""

import json
import multiprocessing
import subprocess
import sys

import pytest

from segcrf import SegcrfError, load
from segcrf.records.options import TagOptions
from segcrf.records.pipeline import tag_stream
from segcrf.records.workers import SMALLEST_FILE_BYTES

LINES, BAD_LINE = 400, 333


def large_file(folder, kind):
    """Mostly spaces, which cost little to tag. One line does not decode, and one is empty."""
    texts = [f"Mira Voss saw {number} ships.".ljust(SMALLEST_FILE_BYTES // (LINES - 10)) for number in range(LINES)]
    lines = [(text if kind == "txt" else json.dumps({"text": text, "id": 7})).encode() for text in texts]
    lines[100], lines[BAD_LINE - 1] = b"", b"\xff"
    path = folder / f"large.{kind}"
    path.write_bytes(b"\r\n".join(lines))
    return path


@pytest.mark.parametrize(("kind", "on_error", "status"), [("txt", "keep", 0), ("jsonl", "fail", 2)])
def test_output_and_messages_are_those_of_one_thread(cli, tiny_model, tmp_path, kind, on_error, status):
    arguments = "tag", tiny_model, large_file(tmp_path, kind), "--on-error", on_error
    alone, shared = cli(*arguments), cli(*arguments, "--threads", 2)
    assert shared == alone
    assert shared.status == status
    assert f"line {BAD_LINE}" in shared.err
    assert len(shared.out.splitlines()) == (LINES if on_error == "keep" else BAD_LINE - 2)
    assert not multiprocessing.active_children()


def test_a_killed_worker_is_a_plain_error(tiny_model, tmp_path):
    def kill_workers(content):
        for worker in multiprocessing.active_children():
            worker.kill()

    with pytest.raises(SegcrfError, match="worker process was killed"):
        tag_stream(load(tiny_model), large_file(tmp_path, "txt"), kill_workers, TagOptions(threads=2, on_error="keep"))


def test_workers_end_with_a_killed_command(tiny_model, tmp_path):
    command = [sys.executable, "-m", "segcrf", "tag", tiny_model, large_file(tmp_path, "txt"), "--threads", "2"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
        assert "spans" in json.loads(process.stdout.readline())
        process.kill()
        process.communicate(timeout=60)  # The workers hold the pipe open for as long as they live.
