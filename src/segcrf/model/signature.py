"""What a network takes and gives. Its parts declare this in training, and the model file keeps it for tagging."""

from dataclasses import dataclass
from typing import Annotated, Literal, TypeAlias

from pydantic import Field

Small: TypeAlias = Annotated[int, Field(strict=True, ge=1, le=64)]
Radius: TypeAlias = Annotated[int, Field(strict=True, ge=0, le=16)]
Width: TypeAlias = Annotated[int, Field(strict=True, ge=1, le=2048)]
Towers: TypeAlias = Annotated[int, Field(strict=True, ge=1, le=16)]
_Distance: TypeAlias = Annotated[int, Field(ge=0, le=1 << 16)]

# What the featuriser makes only for a part that asks. `Featurizer` lists the arrays of each.
Input: TypeAlias = Literal["context", "steps", "subwords", "segments"]


@dataclass(frozen=True)
class WordFeatures:
    """What the network is told about a word. Each is the setting of that name under `features`."""

    identity: bool
    pairs: bool
    shape: Literal["characters", "capitals"]
    prefixes: tuple[Small, ...]
    suffixes: tuple[Small, ...]
    gazetteer_flags: bool


@dataclass(frozen=True)
class Reach:
    """How far a part reads on each side of a token.

    Attributes:
        gap: The masked rows that it needs between two sentences: as far as any one of its layers reads.
        overlap: The tokens that it needs each side of a window on a long sentence: as far as its layers read together.
    """

    gap: _Distance
    overlap: _Distance


@dataclass(frozen=True)
class LatticeShape:
    """The lattice that a head gives.

    Attributes:
        head: Its kind, for people.
        segment_length: L, the longest segment.
        long_spans: Whether a longer span is built from several segments.
        varying_transitions: Whether each token has a matrix of transitions of its own.
        nodes: Whether the network also gives a vector for each segment.
        nested: Whether spans may lie inside others.
    """

    head: str
    segment_length: Small
    long_spans: bool
    varying_transitions: bool
    nodes: bool
    nested: bool = False


@dataclass(frozen=True)
class Signature:
    """All that the featuriser and the codec know of a network."""

    features: WordFeatures
    inputs: tuple[Input, ...]
    reach: Reach
    lattice: LatticeShape
