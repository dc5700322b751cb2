"""Tagging on a GPU. Where there is none, a stand-in for ONNX Runtime's CUDA provider runs the graph on the CPU."""

import json
import pickle
from pathlib import Path
from types import SimpleNamespace

import onnxruntime
import pytest

import segcrf
from segcrf import SegcrfError
from segcrf.model.archive import FORMAT_VERSION
from tests.model.test_formats import FOLDER, assert_recorded_spans

CUDA, CPU = "CUDAExecutionProvider", "CPUExecutionProvider"
TRANSFORMER = FOLDER / f"{FORMAT_VERSION}-transformer.segcrf"


@pytest.fixture
def cuda(monkeypatch):
    """Has the `sessions` that were opened. Set its `fault` to an error to raise, or to `unloaded`."""
    state = SimpleNamespace(sessions=[], fault=None)

    class Session(onnxruntime.InferenceSession):
        def __init__(self, graph, options, providers, **others):
            if isinstance(state.fault, Exception):
                raise state.fault
            super().__init__(graph, options, providers=[CPU])
            self.asked = providers
            state.sessions.append(self)

        def get_providers(self):
            return [CPU] if state.fault else [CUDA, CPU]

    monkeypatch.setattr("segcrf.engines.graph.InferenceSession", Session)
    monkeypatch.setattr(onnxruntime, "get_available_providers", lambda: [CUDA, CPU])
    monkeypatch.setattr(onnxruntime, "preload_dlls", lambda: print("A library is missing."))
    return state


def test_a_transformer_and_its_pickle_stay_on_the_gpu_that_was_named(cuda):
    tagger = pickle.loads(pickle.dumps(segcrf.load(TRANSFORMER, device="cuda:1")))
    assert_recorded_spans(tagger, TRANSFORMER)
    assert [(each.asked[0][0], each.asked[0][1]["device_id"]) for each in cuda.sessions] == [(CUDA, 1)] * 2
    assert not any(each._enable_fallback for each in cuda.sessions)


@pytest.mark.parametrize(
    ("fault", "message"),
    [("unloaded", "could not load CUDA"), (RuntimeError("CUDA failure 101:\ninvalid device"), "101: invalid device")],
)
def test_a_gpu_that_does_not_start_is_an_error(cuda, fault, message):
    cuda.fault = fault
    with pytest.raises(SegcrfError, match=f"Cannot tag on cuda: .*{message}"):
        segcrf.load(TRANSFORMER, device="cuda")


@pytest.mark.parametrize(
    "command", ["tag", "eval a.conll", "serve --port=0", "suggest", "redact", "calibrate a.conll -o b.segcrf"]
)
def test_each_command_says_what_to_install(cli, command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(onnxruntime, "get_available_providers", lambda: [CPU])
    Path("a.conll").write_text("Mira B-PER\n")
    name, *arguments = command.split()
    status, out, err = cli(name, TRANSFORMER, *arguments, "--device=cuda", stdin="Mira ran")
    assert (status, out) == (2, "")
    assert "onnxruntime-gpu" in err


@pytest.mark.parametrize(
    ("model", "device", "message"),
    [
        ("compiled", "cuda", "Nothing in this model can run on cuda"),
        ("rules", "cuda:0", "Nothing in this model can run on cuda:0"),
        ("transformer", "gpu", "Cannot tag on the device 'gpu'"),
    ],
)
def test_a_device_that_would_not_be_used_is_refused(model, device, message):
    with pytest.raises(SegcrfError, match=message):
        segcrf.load(FOLDER / f"{FORMAT_VERSION}-{model}.segcrf", device=device)


def test_a_large_file_is_not_shared_among_processes_since_cuda_does_not_survive_a_fork(
    cli, cuda, tmp_path, monkeypatch
):
    monkeypatch.setattr("segcrf.tagging.streams.SMALLEST_SHARED_BYTES", 0)
    monkeypatch.setattr("segcrf.tagging.workers.map_in_workers", lambda *_: pytest.fail("It forked."))
    (tmp_path / "a.jsonl").write_text('{"text": "Mira ran"}\n' * 2)
    status, out, _ = cli("tag", TRANSFORMER, tmp_path / "a.jsonl", "--device=cuda", "--threads=2")
    assert status == 0
    assert [json.loads(line)["text"] for line in out.splitlines()] == ["Mira ran"] * 2


@pytest.mark.skipif(CUDA not in onnxruntime.get_available_providers(), reason="needs onnxruntime-gpu and a CUDA device")
@pytest.mark.parametrize("name", ["transformer", "graph"])
def test_on_a_gpu_a_model_gives_its_recorded_spans(name):
    saved = FOLDER / f"{FORMAT_VERSION}-{name}.segcrf"
    assert_recorded_spans(segcrf.load(saved, device="cuda"), saved)
