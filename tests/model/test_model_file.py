import json
import os
import subprocess
import sys
import zipfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import onnx
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import segcrf
from segcrf import SegcrfError
from segcrf.model.contents import Graph
from segcrf.model.signature import Reach
from segcrf.model.storage import write_model
from segcrf.tagging import runtime_of
from tests.corpora import assert_same_spans, people_and_places

TEXT = "Mira Voss flew to Lisbon."


@pytest.fixture(scope="module")
def graph_model():
    """A model that ONNX Runtime runs."""
    return runtime_of(segcrf.load(Path(__file__).parent / "formats" / "2-graph.segcrf")).model


def repacked(source, target, change=lambda name, content: content, compression=zipfile.ZIP_STORED):
    with zipfile.ZipFile(source) as old, zipfile.ZipFile(target, "w", compression) as new:
        for name in old.namelist():
            if (content := change(name, old.read(name))) is not None:
                new.writestr(name, content)
    return target


def with_manifest(source, target, **changes):
    def change(name, content):
        return json.dumps(json.loads(content) | changes) if name == "segcrf.json" else content

    return repacked(source, target, change)


def forged(model, path):
    """Write a changed model with valid checksums."""
    with path.open("wb") as file:
        write_model(model, file)
    return path


def test_saving_a_loaded_model_gives_the_same_bytes(tiny_model, tmp_path):
    segcrf.load(tiny_model).save(tmp_path / "copy")
    assert (tmp_path / "copy").read_bytes() == tiny_model.read_bytes()


def test_the_file_holds_no_path_of_the_machine_that_made_it(tiny_model):
    assert os.fsencode(segcrf.__path__[0]) not in tiny_model.read_bytes()


@pytest.mark.parametrize("length", [0, 3, 35, 5000, -30, -1])
def test_a_truncated_file_says_so(tiny_model, tmp_path, length):
    (tmp_path / "cut").write_bytes(tiny_model.read_bytes()[:length])
    with pytest.raises(SegcrfError, match="is truncated"):
        segcrf.load(tmp_path / "cut")


@settings(max_examples=80)
@given(place=st.integers(-1500, 3000) | st.integers(0, 100_000), bit=st.integers(0, 7))
def test_a_flipped_bit_is_refused_or_harmless(tiny_model, tmp_path, place, bit):
    content = bytearray(tiny_model.read_bytes())
    content[place % len(content)] ^= 1 << bit
    (tmp_path / "flipped").write_bytes(content)
    try:
        tagger = segcrf.load(tmp_path / "flipped")
    except SegcrfError:
        return
    tagger.save(tmp_path / "again")  # A zip has fields, such as dates, that mean nothing.
    assert (tmp_path / "again").read_bytes() == tiny_model.read_bytes()


@pytest.mark.parametrize(
    "change",
    [
        lambda name, content: content.replace(b'"LOC"', b'"GPE"'),
        lambda name, content: content[:-4] + b"\1\2\3\4" if name.endswith("safetensors") else content,
        lambda name, content: None if name.endswith("safetensors") else content,
    ],
    ids=["manifest", "weights", "missing part"],
)
def test_an_altered_file_says_so(tiny_model, tmp_path, change):
    with pytest.raises(SegcrfError, match="has been altered"):
        segcrf.load(repacked(tiny_model, tmp_path / "altered", change))


def test_a_newer_file_says_so(tiny_model, tmp_path):
    with pytest.raises(SegcrfError, match=r"newer segcrf.*format 99.*Upgrade"):
        segcrf.load(with_manifest(tiny_model, tmp_path / "newer", format_version=99, members="changed"))


def test_other_files_are_not_taken_for_damaged_models(tmp_path):
    (tmp_path / "text").write_text("Mira B-PER\n")
    with zipfile.ZipFile(tmp_path / "zip", "w") as archive:
        archive.writestr("notes.txt", "hello")
    for name in "text", "zip":
        with pytest.raises(SegcrfError, match="is not a segcrf model"):
            segcrf.load(tmp_path / name)
    with pytest.raises(SegcrfError, match=r"Cannot read the model.*No such file"):
        segcrf.load(tmp_path / "absent")


def test_nothing_is_unpacked(tiny_model, tmp_path):
    bomb = repacked(tiny_model, tmp_path / "bomb")
    with zipfile.ZipFile(bomb, "a", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("zeros.safetensors", bytes(10_000_000))
    with pytest.raises(SegcrfError, match="compressed part"):
        segcrf.load(bomb)


@pytest.mark.parametrize("location", ["secret.bin", "./secret.bin", "../../{folder}/secret.bin", "{folder}/secret.bin"])
def test_a_graph_cannot_take_weights_from_another_file(graph_model, tmp_path, monkeypatch, location):
    member = graph_model.members[0]
    np.ones(1, np.float32).tofile(tmp_path / "secret.bin")
    graph = onnx.load_from_string(member.engine.onnx)
    (tensor,) = (tensor for tensor in graph.graph.initializer if tensor.name == "temperature")
    tensor.external_data[0].value = location.format(folder=tmp_path)
    supplied = tuple(name for name in member.engine.weights if name != "temperature")
    member = replace(member, engine=Graph(graph.SerializeToString(), supplied))
    monkeypatch.chdir(tmp_path)
    with pytest.raises(SegcrfError, match="refers to another file"):
        segcrf.load(forged(replace(graph_model, members=(member,)), tmp_path / "forged"))


def test_a_network_that_does_not_fit_its_labels_never_reaches_the_kernels(tiny_model, graph_model, tmp_path):
    for model in runtime_of(segcrf.load(tiny_model)).model, graph_model:
        with pytest.raises(SegcrfError, match="has been altered"):
            segcrf.load(forged(replace(model, labels=("A", "B", "C")), tmp_path / "forged")).tag(TEXT)


def test_no_weight_of_the_wrong_shape_reaches_the_compiled_network(tiny_model, tmp_path):
    model = runtime_of(segcrf.load(tiny_model)).model
    (member,) = model.members
    for name, weight in member.weights.items():
        shortened = replace(member, weights=member.weights | {name: weight[:-1]})
        with pytest.raises(SegcrfError, match="has been altered"):
            segcrf.load(forged(replace(model, members=(shortened,)), tmp_path / "forged"))


def test_a_signature_that_would_read_out_of_bounds_never_reaches_the_compiled_network(tiny_model, tmp_path):
    model = runtime_of(segcrf.load(tiny_model)).model
    (member,) = model.members
    lattice = replace(member.signature.lattice, segment_length=2)
    for change in {"reach": Reach(1, 4)}, {"reach": Reach(2, -1)}, {"lattice": lattice}, {"inputs": ("unheard of",)}:
        changed = replace(member, signature=replace(member.signature, **change))
        with pytest.raises(SegcrfError, match="has been altered"):
            segcrf.load(forged(replace(model, members=(changed,)), tmp_path / "forged"))


def test_a_recipe_may_gain_and_lose_settings(cli, tiny_model, tmp_path):
    model = runtime_of(segcrf.load(tiny_model)).model
    (member,) = model.members
    settings = member.recipe["settings"] | {"dropped": {"long": "ago"}, "training": {"momentum": 0.9}}
    for recipe in {}, {"settings": settings, "notes": [1]}:
        path = forged(replace(model, members=(replace(member, recipe=recipe),)), tmp_path / "model")
        assert_same_spans(segcrf.load(path).tag(TEXT), segcrf.load(tiny_model).tag(TEXT))
        assert cli("inspect", path).status == 0
    assert "momentum = 0.9" in cli("inspect", path, "--config").out
    assert segcrf.train(people_and_places(5), dev="none", init=path, epochs=1).labels == ["LOC", "PER"]


def test_a_compiled_model_tags_and_prints_its_settings_without_a_graph_or_the_training_code(tiny_model):
    assert not any(name.endswith("onnx") for name in zipfile.ZipFile(tiny_model).namelist())
    program = """
import atexit, sys, segcrf.cli
atexit.register(lambda: print({"torch", "onnxruntime", "segcrf.network", "segcrf.training"} & {*sys.modules}))
segcrf.load(sys.argv[1]).tag("Mira")
segcrf.cli.main(["inspect", sys.argv[1], "--config"])
"""
    printed = subprocess.check_output([sys.executable, "-c", program, tiny_model], text=True)
    assert 'preset = "fast"' in printed
    assert "set()" in printed


def test_a_crash_while_saving_leaves_the_earlier_model(tiny_model, tmp_path, monkeypatch):
    tagger, path = segcrf.load(tiny_model), tmp_path / "model"
    path.write_bytes(earlier := tiny_model.read_bytes() + b"earlier")

    def full_disk(descriptor):
        raise OSError("No space left on device")

    monkeypatch.setattr(os, "fsync", full_disk)
    with pytest.raises(OSError, match="No space"):
        tagger.save(path)
    assert [(each.name, each.read_bytes()) for each in tmp_path.iterdir()] == [("model", earlier)]
