"""The settings that shape a network, and what follows from its parts' declarations."""

from dataclasses import fields, replace
from typing import Annotated, Any, Literal, Self

from pydantic import Field, SerializeAsAny, ValidationInfo, create_model, field_validator, model_validator

from segcrf.model.contents import Loops
from segcrf.model.signature import Input, Reach, Signature, Small, Towers, WordFeatures
from segcrf.network.embedder import EmbedderConfig, SumConfig
from segcrf.network.encoders import EncoderConfig
from segcrf.network.encoders.convolutional import ConvolutionalConfig
from segcrf.network.heads import HeadConfig
from segcrf.network.heads.low_rank import LowRankConfig
from segcrf.network.parts import PartConfig, Rate, Section

FAMILIES: dict[str, type[PartConfig]] = {"embedder": EmbedderConfig, "encoder": EncoderConfig, "head": HeadConfig}


class FeatureConfig(Section):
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


class NetworkConfig(Section):
    """The features, and the three parts of a tower."""

    towers: Towers = 3
    features: FeatureConfig = FeatureConfig()
    embedder: SerializeAsAny[EmbedderConfig] = SumConfig()
    encoder: SerializeAsAny[EncoderConfig] = ConvolutionalConfig()
    head: SerializeAsAny[HeadConfig] = LowRankConfig()

    @property
    def signature(self) -> Signature:
        encoder, head = self.encoder, self.head
        context: tuple[Input, ...] = ("context",) if encoder.document_context else ()
        overlap = encoder.reach.overlap + head.reach.overlap + head.segment_length
        return Signature(
            WordFeatures(*(getattr(self.features, field.name) for field in fields(WordFeatures))),
            tuple(sorted({*context, *encoder.inputs, *head.inputs})),
            Reach(max(1, encoder.reach.gap, head.reach.gap), overlap),
            head.lattice,
        )

    @property
    def loops(self) -> Loops | None:
        """The network's compiled form, if each of its parts has one."""
        # Each must declare its own, since a subclass may compute something else.
        if not (vars(type(self.head)).get("compiled") and "loops" in vars(type(self.encoder))):
            return None
        loops = self.encoder.loops(self.towers, self.embedder.width)
        return loops and replace(loops, feature_width=self.embedder.part_width)

    @field_validator(*FAMILIES, mode="before")
    @classmethod
    def _choose_part(cls, settings: Any, info: ValidationInfo) -> Any:
        """Give the part that `kind` names its own settings. Those of the family's other kinds are left out."""
        if not isinstance(settings, dict):
            return settings
        kinds = FAMILIES[str(info.field_name)].kinds
        one_of: Any = Literal[*sorted(kinds)]
        choice: Any = create_model("Choice", kind=(one_of, ...))  # For its error, which lists the kinds.
        part = kinds[choice(**settings).kind]
        return part(**{name: value for name, value in settings.items() if name in part.model_fields})

    @model_validator(mode="after")
    def _check_towers(self) -> Self:
        if self.towers > 1 and self.encoder.pretrained:
            raise ValueError('a transformer is too large for several towers; use preset = "transformer"')
        return self
