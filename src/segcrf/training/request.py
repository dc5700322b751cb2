"""The settings that a user asks for, laid over those of a preset, an initial model or a base."""

from typing import NamedTuple

from segcrf.errors import SegcrfError
from segcrf.model.contents import Model
from segcrf.support.files import PathLike
from segcrf.training.config import Changes, Config, config_of, load_preset, preset_for


class Request(NamedTuple):
    """The arguments of `train` that are settings."""

    changes: Changes
    epochs: int | None = None
    tokenizer: str | None = None
    encoder: PathLike | None = None

    def afresh(self) -> Config:
        preset = load_preset(self.changes.preset or ("default" if self.encoder is None else "transformer"))
        return self._with_options(self.changes.applied_to(preset))

    def going_on(self, initial: Model) -> Config:
        """Its settings stand in for a preset, but for its number of epochs, which suited other data."""
        earlier = config_of(initial.members[0])
        if is_base(initial) and self.changes.preset in (None, earlier.preset):
            return self.starting_from(earlier)
        if self.changes.preset:
            start = load_preset(self.changes.preset, with_base=base_of(initial) is not None)
            if start.preset == earlier.preset:  # Its data shaped the head, and the preset may have changed since.
                start = start.override(earlier.architecture)
        else:
            start = earlier.override({"training": {"epochs": load_preset(earlier.preset).training.epochs}})
        return self._with_options(self.changes.applied_to(start))

    def starting_from(self, base: Config) -> Config:
        start = preset_for(base, self.changes.preset)
        return self._with_options(start.override(self.changes.settings, self.changes.origin))

    def _with_options(self, settings: Config) -> Config:
        if self.encoder is not None:
            if not settings.encoder.pretrained:
                raise SegcrfError(f"--encoder needs --preset transformer, not {settings.preset}.")
            settings = settings.override({"encoder": {"name": str(self.encoder)}})
        if self.epochs is not None:
            settings = settings.override({"training": {"epochs": self.epochs}}, "the options")
        return settings if self.tokenizer is None else settings.override({"tokenizer": self.tokenizer}, "the options")


def is_base(model: Model) -> bool:
    return len(model.members) == 1 and bool(model.members[0].recipe.get("is_base"))


def base_of(model: Model) -> str | None:
    """The name of the base that it, or a model that it went on from, started from. A base has its own."""
    return model.members[0].recipe.get("base")
