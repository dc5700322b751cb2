"""Every setting of a model and its training. A preset is a TOML file of overrides, as a user's config is."""

import logging
import tomllib
from collections.abc import Iterator, Mapping
from importlib.resources import files
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple, Self, TypeAlias

from pydantic import Field, ValidationError, model_validator
from pydantic_core import to_jsonable_python

from segcrf.errors import SegcrfError, suggest
from segcrf.model.contents import Member
from segcrf.network.config import FAMILIES, NetworkConfig
from segcrf.network.heads.low_rank import LowRankConfig
from segcrf.network.parts import Rate, Section, Share
from segcrf.support.files import PathLike

Settings: TypeAlias = Mapping[str, Any]
Auto: TypeAlias = Literal["auto"]
Count: TypeAlias = Annotated[int, Field(strict=True, ge=1)]

logger = logging.getLogger(__name__)

_PRESETS = files(__package__) / "presets"
_WITH_BASE = "with_base"


class NoiseConfig(Section):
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


class TrainingConfig(Section):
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


class Config(NetworkConfig):
    """All settings, by section."""

    preset: str = "default"
    tokenizer: Literal["words", "whitespace", "chars"] = "words"
    noise: NoiseConfig = NoiseConfig()
    training: TrainingConfig = TrainingConfig()

    @model_validator(mode="after")
    def _check_adversary(self) -> Self:
        if self.noise.adversarial and self.encoder.pretrained:
            raise ValueError("noise.adversarial cannot move a transformer's embeddings; set it to 0")
        return self

    def override(self, settings: Settings, origin: str = "the settings") -> "Config":
        """Return a copy with some settings changed; `origin` names them in an error."""
        try:
            return Config.model_validate(_merge(self.model_dump(), settings, self.every_setting(), origin))
        except ValidationError as error:
            problem = error.errors()[0]
            name = ".".join(map(str, problem["loc"][:2]))
            place = f", {name} = {problem['input']!r}" if name else ""
            raise SegcrfError(f"In {origin}{place}: {problem['msg'].removeprefix('Value error, ')}.") from None

    @property
    def architecture(self) -> dict[str, Any]:
        """The settings that two networks must share, for one to start from the other's weights."""
        parts = dict.fromkeys(["features", *FAMILIES], {"dropout", "expected_columns"})  # noqa: RUF024
        return self.model_dump(include={"towers", *parts}, exclude=parts)

    @property
    def body(self) -> dict[str, Any]:
        """All of its `architecture` below the head. A base settles that."""
        return {section: settings for section, settings in self.architecture.items() if section != "head"}

    def difference(self, earlier: "Config") -> str | None:
        """Name a way in which its `architecture` has changed from an earlier one's. Nesting may begin, or grow."""
        old, new = earlier.head, self.head
        grows = old.kind == new.kind and isinstance(length := getattr(new, "max_length", 0), int)
        if new.nested and (isinstance(old, LowRankConfig) or (grows and length > old.segment_length)):
            earlier = earlier.model_copy(update={"head": self.head})
        return first_change(earlier.architecture, self.architecture)

    def every_setting(self) -> dict[str, Any]:
        """Return its own settings, and the defaults of those that only parts not in use have."""
        settings = self.model_dump(mode="json")
        for section, family in FAMILIES.items():
            for part in family.kinds.values():
                settings[section] = part().model_dump(mode="json") | settings[section]
        return settings


def first_change(earlier: Settings, later: Settings) -> str | None:
    """Such as "encoder.radius from 1 to 2"."""
    before, after = dict(_flatten(earlier)), dict(_flatten(later))
    return next((f"{name} from {old} to {after[name]}" for name, old in before.items() if after[name] != old), None)


def config_of(member: Member) -> Config:
    """Return the settings in a model's recipe. Any that this release has dropped are left out."""

    def known_only(settings: Settings, known: Settings) -> dict[str, Any]:
        kept = {name: value for name, value in settings.items() if name in known}
        return kept | {name: known_only(kept[name], known[name]) for name in kept if isinstance(known[name], dict)}

    return Config().override(known_only(member.recipe["settings"], Config().every_setting()), "the model's settings")


def preset_names() -> list[str]:
    return sorted(entry.name.removesuffix(".toml") for entry in _PRESETS.iterdir())


def has_own_base(preset: str) -> bool:
    return _WITH_BASE in _read_preset(preset)


def load_preset(name: str, with_base: bool = False) -> Config:
    """`with_base` gives the network that a base for it has, and the settings that suit starting from one.

    A paper's preset then has those of `default`, under its own head.
    """
    settings = _read_preset(name)
    changes = settings.pop(_WITH_BASE, None)
    alone = Config(preset=name).override(settings)
    if not with_base:
        return alone
    if changes is not None:
        return alone.override(changes)
    own = alone.model_dump(include={"preset": True, "head": True, "features": {"expected_columns"}})
    return load_preset("default", with_base=True).override(own)


def preset_for(base: Config, preset: str | None = None) -> Config:
    """The settings for starting from a base. The body is its own, even if the preset has changed since."""
    return load_preset(preset or base.preset, with_base=True).override(base.body)


class Changes(NamedTuple):
    """A user's settings, apart from the preset that they or an option name."""

    preset: str | None
    settings: Settings
    origin: str

    @classmethod
    def read(cls, preset: str | None, config: PathLike | Settings | None) -> Self:
        if config is None or isinstance(config, Mapping):
            settings, origin = dict(config or {}), "the settings"
        else:
            settings, origin = _read_toml(config), str(config)
        named = settings.pop("preset", None)
        return cls(preset or (None if named is None else str(named)), settings, origin)

    def applied_to(self, start: Config) -> Config:
        return start.override(self.settings, self.origin)

    def warn_of_unused(self, resolved: Config) -> None:
        """Name those that differ from the preset's, but belong to a kind of part that the network does not have."""
        unchanged = load_preset(resolved.preset).every_setting()
        for section in FAMILIES:
            part, usual = getattr(resolved, section), unchanged[section]
            for name, value in dict(self.settings.get(section, {})).items():
                if name not in type(part).model_fields and to_jsonable_python(value, fallback=str) != usual[name]:
                    hint = " Its width is embedder.width." if (section, name) == ("encoder", "width") else ""
                    message = '%s.%s has no effect when %s.kind is "%s".%s'
                    logger.warning(message, section, name, section, part.kind, hint)


def _read_preset(name: str) -> dict[str, Any]:
    if name not in preset_names():
        raise SegcrfError(f"Unknown preset {name!r}. {suggest(name, preset_names())}")
    return tomllib.loads((_PRESETS / f"{name}.toml").read_text(encoding="utf-8"))


def _read_toml(path: PathLike) -> dict[str, Any]:
    try:
        return tomllib.loads(Path(path).read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise SegcrfError(f"Cannot read {path}: {error.strerror}.") from error
    except (tomllib.TOMLDecodeError, UnicodeDecodeError, RecursionError) as error:
        raise SegcrfError(f"{path} is not TOML in UTF-8: {error}.") from error


def _flatten(settings: Settings, prefix: str = "") -> Iterator[tuple[str, Any]]:
    for name, value in settings.items():
        yield from _flatten(value, f"{name}.") if isinstance(value, dict) else [(prefix + name, value)]


def _merge(current: Settings, changes: Settings, known: Settings, origin: str, prefix: str = "") -> dict[str, Any]:
    """Lay `changes` over the `current` settings, section by section, and refuse any that is not `known`."""
    merged = {**current, **changes}
    for name, value in changes.items():
        if name not in known:
            raise SegcrfError(f"Unknown setting '{prefix}{name}' in {origin}. {_suggest_setting(prefix, str(name))}")
        if isinstance(known[name], dict) and isinstance(value, Mapping):
            merged[name] = _merge(current[name], value, known[name], origin, f"{name}.")
    return merged


def _suggest_setting(prefix: str, name: str) -> str:
    """Prefer the same name in another section, since a missing `[section]` line is the commonest slip."""
    defaults = Config().every_setting()
    nested = [f"{section}.{key}" for section, keys in defaults.items() if isinstance(keys, dict) for key in keys]
    everything = [*defaults, *nested]
    elsewhere = [setting for setting in everything if setting.rpartition(".")[2] == name]
    return f"Did you mean {' or '.join(map(repr, elsewhere))}?" if elsewhere else suggest(prefix + name, everything)
