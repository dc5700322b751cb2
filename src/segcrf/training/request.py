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
        if (preset := self.changes.preset) not in (None, earlier.preset):
            raise SegcrfError(f"--init cannot change the preset from {earlier.preset} to {preset}. Leave out --preset.")
        if is_base(initial):
            return self.starting_from(earlier)
        epochs = load_preset(earlier.preset).training.epochs
        settings = self.changes.applied_to(earlier.override({"training": {"epochs": epochs}}))
        if settings.head.kind == earlier.head.kind and getattr(settings.head, "max_length", None) == "auto":
            settings = settings.override({"head": {"max_length": earlier.head.segment_length}})  # It has been settled.
        return self._with_options(settings)

    def starting_from(self, base: Config) -> Config:
        return self._with_options(self.changes.applied_to(preset_for(base, self.changes.preset)))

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
