"""Every setting of a model and its training. A preset is a TOML file of overrides, as a user's config is."""

import json
import logging
import tomllib
from collections.abc import Mapping
from importlib.resources import files
from pathlib import Path
from typing import Annotated, Any, Literal, Self, TypeAlias

from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from segcrf.errors import SegcrfError, suggest
from segcrf.support.files import PathLike

Settings: TypeAlias = Mapping[str, Any]
Auto: TypeAlias = Literal["auto"]
Count: TypeAlias = Annotated[int, Field(strict=True, ge=1)]
Small: TypeAlias = Annotated[int, Field(strict=True, ge=1, le=64)]
Radius: TypeAlias = Annotated[int, Field(strict=True, ge=0, le=16)]
Width: TypeAlias = Annotated[int, Field(strict=True, ge=1, le=2048)]
Share: TypeAlias = Annotated[float, Field(strict=True, ge=0, lt=1)]
Rate: TypeAlias = Annotated[float, Field(strict=True, gt=0, le=10)]

logger = logging.getLogger(__name__)

_PRESETS = files(__package__) / "presets"
_USED_ONLY_BY = {
    ("embedder", "feature_width"): ("concatenate",),
    ("encoder", "name"): ("transformer",),
    ("encoder", "width"): ("window", "bilstm"),
    ("encoder", "radius"): ("window", "convolutional"),
    ("encoder", "dilations"): ("convolutional",),
    **{("head", name): ("pyramid",) for name in ("max_length", "window", "gates", "boundaries")},
}


class _Section(BaseModel):
    # Deferred, so that opening a model builds one validator and not one for each section too.
    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)


class FeatureConfig(_Section):
    """What the network is told about a word."""

    identity: bool = True
    pairs: bool = True
    shape: Literal["characters", "capitals"] = "characters"
    prefixes: tuple[Small, ...] = (1, 2, 3)
    suffixes: tuple[Small, ...] = (1, 2, 3, 4)
    vector_deviation: Rate = 0.6
    cluster_prefixes: Annotated[tuple[Small, ...], Field(min_length=1)] = (4, 8, 12, 20)
    gazetteer_flags: bool = True
    expected_columns: tuple[str, ...] = ()


class EmbedderConfig(_Section):
    """How a token's features become one vector."""

    kind: Literal["sum", "concatenate"] = "sum"
    width: Width = 64
    feature_width: Width = 10
    dropout: Share = 0.3


class EncoderConfig(_Section):
    """How a token's vector comes to depend on its context."""

    kind: Literal["none", "window", "convolutional", "bilstm", "transformer"] = "convolutional"
    name: str = "FacebookAI/roberta-base"
    width: Width = 300
    radius: Radius = 1
    dilations: Annotated[tuple[Small, ...], Field(min_length=1, max_length=32)] = (1, 1, 2)
    document_context: bool = True
    dropout: Share = 0.1


class HeadConfig(_Section):
    """How token vectors become the scores of the lattice. All but `kind` is for the pyramid."""

    kind: Literal["low-rank", "full-rank", "pyramid"] = "low-rank"
    max_length: Small | Auto = 4
    long_spans: bool = True
    window: Radius = 0
    gates: Literal["vector", "scalar"] = "vector"
    boundaries: bool = True


class NoiseConfig(_Section):
    """How training makes its text look like text that the model has not seen."""

    feature_dropout: Share = 0.05
    rare_dropout: Annotated[float, Field(strict=True, ge=0, le=100)] = 1.0
    span_word_dropout: Share = 0.25
    knowledge_dropout: Share = 0.0
    adversarial: Share = 0.0
    lone_sentences: Share = 0.2
    joined_sentences: Share = 0.1
    lower_case: Share = 0.04
    upper_case: Share = 0.01


class TrainingConfig(_Section):
    """The optimiser and its schedule."""

    epochs: Count | Auto = "auto"
    steps: Count = 6_000
    batch_size: Count | Auto = "auto"
    batch_unit: Literal["tokens", "sentences"] = "tokens"
    optimizer: Literal["adamw", "adagrad"] = "adamw"
    learning_rate: Rate = 0.004
    table_learning_rate: Rate = 0.25
    pretrained_learning_rate: Rate = 3e-5
    initial_accumulator: Rate = 1e-6
    weight_decay: Share = 0.01
    decay: bool = True
    patience: Count | Auto = "auto"
    adapt: bool = True
    calibrate: bool = True


class Config(_Section):
    """All settings, by section."""

    preset: str = "default"
    tokenizer: Literal["words", "whitespace", "chars"] = "words"
    towers: Annotated[int, Field(strict=True, ge=1, le=16)] = 3
    features: FeatureConfig = Field(default_factory=FeatureConfig)
    embedder: EmbedderConfig = Field(default_factory=EmbedderConfig)
    encoder: EncoderConfig = Field(default_factory=EncoderConfig)
    head: HeadConfig = Field(default_factory=HeadConfig)
    noise: NoiseConfig = Field(default_factory=NoiseConfig)
    training: TrainingConfig = Field(default_factory=TrainingConfig)

    @model_validator(mode="after")
    def _check_length_limit(self) -> Self:
        if not self.head.long_spans and self.head.kind != "pyramid":
            raise ValueError("head.long_spans = false would hold a chain to spans of one token; set it to true")
        return self

    @model_validator(mode="after")
    def _check_transformer(self) -> Self:
        if self.towers > 1 and self.encoder.kind == "transformer":
            raise ValueError('a transformer is too large for several towers; use preset = "transformer"')
        if self.noise.adversarial and self.encoder.kind == "transformer":
            raise ValueError("noise.adversarial cannot move a transformer's embeddings; set it to 0")
        return self

    @property
    def reads_documents(self) -> bool:
        """Whether the network looks past the ends of a sentence."""
        return self.encoder.document_context or self.encoder.kind == "transformer"

    @property
    def segment_length(self) -> int:
        """L, the longest segment of the lattice."""
        if self.head.kind != "pyramid":
            return 1
        assert self.head.max_length != "auto", "training resolves this from the data"
        return self.head.max_length

    def override(self, settings: Settings, origin: str = "the settings") -> "Config":
        """Return a copy with some settings changed; `origin` names them in an error."""
        try:
            return Config.model_validate(_merge(self.model_dump(), settings, origin))
        except ValidationError as error:
            problem = error.errors()[0]
            name = ".".join(map(str, problem["loc"][:2]))
            place = f", {name} = {problem['input']!r}" if name else ""
            raise SegcrfError(f"In {origin}{place}: {problem['msg'].removeprefix('Value error, ')}.") from None

    def to_toml(self) -> str:
        """Write the settings as `train --config` takes them."""
        lines = []
        for name, value in self.model_dump().items():
            if isinstance(value, dict):
                lines += ["", f"[{name}]", *(_toml_line(*item) for item in value.items())]
            else:
                lines.append(_toml_line(name, value))
        return "\n".join(lines) + "\n"


def preset_names() -> list[str]:
    return sorted(entry.name.removesuffix(".toml") for entry in _PRESETS.iterdir())


def resolve_config(preset: str | None, config: PathLike | Settings | None, base: Config | None = None) -> Config:
    """Lay a user's settings over their preset: the one given here, or in the settings, or `base`, or the default."""
    if config is None or isinstance(config, Mapping):
        settings, origin = dict(config or {}), "the settings"
    else:
        settings, origin = _read_toml(config), str(config)
    named = settings.pop("preset", None)
    name = preset or named
    start = base if base and name is None else _load_preset(str(name or "default"))
    resolved = start.override(settings, origin)
    _warn_of_unused(start, resolved)
    return resolved


def _warn_of_unused(before: Config, after: Config) -> None:
    for (section, name), kinds in _USED_ONLY_BY.items():
        old, new = getattr(before, section), getattr(after, section)
        if getattr(old, name) != getattr(new, name) and new.kind not in kinds:
            hint = " Its width is embedder.width." if (section, name) == ("encoder", "width") else ""
            logger.warning('%s.%s has no effect when %s.kind is "%s".%s', section, name, section, new.kind, hint)


def _load_preset(name: str) -> Config:
    if name not in preset_names():
        raise SegcrfError(f"Unknown preset {name!r}. {suggest(name, preset_names())}")
    return Config(preset=name).override(tomllib.loads((_PRESETS / f"{name}.toml").read_text(encoding="utf-8")))


def _read_toml(path: PathLike) -> dict[str, Any]:
    try:
        return tomllib.loads(Path(path).read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise SegcrfError(f"Cannot read {path}: {error.strerror}.") from error
    except (tomllib.TOMLDecodeError, UnicodeDecodeError, RecursionError) as error:
        raise SegcrfError(f"{path} is not TOML in UTF-8: {error}.") from error


def _merge(current: Settings, changes: Settings, origin: str, prefix: str = "") -> dict[str, Any]:
    merged = dict(current)
    for name, value in changes.items():
        if name not in current:
            raise SegcrfError(f"Unknown setting '{prefix}{name}' in {origin}. {_suggest_setting(prefix, str(name))}")
        nested = isinstance(current[name], dict) and isinstance(value, Mapping)
        merged[name] = _merge(current[name], value, origin, f"{name}.") if nested else value
    return merged


def _suggest_setting(prefix: str, name: str) -> str:
    """Prefer the same name in another section, since a missing `[section]` line is the commonest slip."""
    defaults = Config().model_dump()
    nested = [f"{section}.{key}" for section, keys in defaults.items() if isinstance(keys, dict) for key in keys]
    everything = [*defaults, *nested]
    elsewhere = [setting for setting in everything if setting.rpartition(".")[2] == name]
    return f"Did you mean {' or '.join(map(repr, elsewhere))}?" if elsewhere else suggest(prefix + name, everything)


def _toml_line(name: str, value: object) -> str:
    return f"{name} = {json.dumps(value, ensure_ascii=False)}"
