from pathlib import Path

import pytest
import tomli_w

from segcrf import SegcrfError
from segcrf.training.config import preset_names
from tests.settings import resolve_config


@pytest.mark.parametrize("preset", preset_names())
def test_printed_settings_read_back_the_same(preset, tmp_path):
    config = resolve_config(preset, {"embedder": {"dropout": 0.45}})
    (tmp_path / "config.toml").write_text(tomli_w.dumps(config.model_dump()))
    assert resolve_config(None, tmp_path / "config.toml") == config


def test_a_file_changes_only_what_it_names_even_as_notepad_saves_it(tmp_path):
    (tmp_path / "config.toml").write_bytes(b'\xef\xbb\xbf[head]\r\nkind = "pyramid"\r\n')
    config, fast = resolve_config("fast", tmp_path / "config.toml"), resolve_config("fast", None)
    assert config.head.kind == "pyramid"
    assert (config.head.max_length, config.embedder) == (4, fast.embedder)


@pytest.mark.parametrize(
    ("preset", "settings", "message"),
    [
        ("fsat", {}, "Did you mean 'fast'"),
        (None, {"training": {"epoch": 3}}, "Unknown setting 'training.epoch'.*Did you mean 'training.epochs'"),
        (None, {"epochs": 3}, "Did you mean 'training.epochs'"),
        (None, {"encodr": {}}, "Did you mean 'encoder'"),
        (
            None,
            {"head": {"kind": "pyramids"}},
            "head.kind = 'pyramids'.*'full-rank', 'low-rank', 'pyramid' or 'two-ends'",
        ),
        (None, {"embedder": {"dropout": 1.5}}, "embedder.dropout = 1.5.*less than 1"),
        (None, {"embedder": {"width": 10**9}}, "embedder.width"),
        (None, {"training": {"epochs": True}}, "training.epochs = True"),
        (None, {"head": {"kind": ["pyramid"]}}, r"head.kind = \['pyramid'\]"),
        (None, {"encoder": {"kind": "window", "radius": 17}}, "encoder.radius = 17.*16"),
        (None, {"head": {"max_lenght": 3}}, "Did you mean 'head.max_length'"),
        (None, {"head": "pyramid"}, "head = 'pyramid'"),
        ("grsemi-crf", {"head": {"kind": "low-rank"}}, "long_spans"),
        ("transformer", {"noise": {"adversarial": 0.03}}, "noise.adversarial.*set it to 0"),
    ],
)
def test_a_mistake_names_the_setting_and_the_remedy(preset, settings, message):
    with pytest.raises(SegcrfError, match=message):
        resolve_config(preset, settings)


def test_a_file_that_is_not_toml_gives_its_line(tmp_path):
    (tmp_path / "config.toml").write_text("[head]\nkind: pyramid\n")
    with pytest.raises(SegcrfError, match=r"config.toml is not TOML.*line 2"):
        resolve_config(None, tmp_path / "config.toml")


def test_a_setting_that_does_nothing_is_a_warning(caplog):
    resolve_config("fast", {"encoder": {"kind": "bilstm", "width": 512}})
    assert not caplog.text
    resolve_config("fast", {"encoder": {"width": 512}})
    assert "encoder.width has no effect" in caplog.text


@pytest.mark.parametrize(
    ("section", "name", "value"), [("embedder", "feature_width", 5), ("encoder", "name", "x"), ("head", "window", 1)]
)
def test_each_part_warns_of_the_settings_of_the_others(caplog, section, name, value):
    assert resolve_config("fast", {section: {name: value}}) == resolve_config("fast", None)
    assert f"{section}.{name} has no effect" in caplog.text


def test_the_settings_that_the_first_release_printed_are_accepted_in_silence(caplog):
    config = resolve_config(None, Path(__file__).parents[1] / "model" / "formats" / "1-recurrent.toml")
    assert (config.encoder.kind, config.head.kind, caplog.text) == ("bilstm", "full-rank", "")
