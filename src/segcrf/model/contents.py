"""The contents of a trained model. The manifest of its file is these same classes, as JSON."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Annotated, Any, Literal, TypeAlias

from numpy.typing import NDArray
from pydantic import ConfigDict, Field, PlainSerializer, PlainValidator, with_config

from segcrf.model.signature import Radius, Signature, Small, Towers, Width

Arrays: TypeAlias = dict[str, NDArray[Any]]

# In the manifest, bulk is the name of an entry of the file. `storage` gives the context that fetches or stores it.
_FETCHED = PlainValidator(lambda name, info: info.context(name))
_STORED = PlainSerializer(lambda content, info: info.context(content))
_StoredArrays: TypeAlias = Annotated[Arrays, _FETCHED, _STORED]


@dataclass(frozen=True)
class Loops:
    """The sizes of a network that tags in compiled loops, from its weights alone.

    Attributes:
        width: That of the embedder's table of words, unless pretrained vectors are concatenated.
        radius, dilations: Of the convolutions, if any.
        window_width: If given, the one convolution is a hard-tanh layer with so many outputs, and is not residual.
        feature_width: If given, the embeddings are concatenated, and each feature has so many columns.
        ranges: By a layer's name, the lowest and highest value of each input, [2, inputs]. With these it multiplies in
            8-bit integers, and without in float32.
    """

    towers: Towers
    width: Width
    radius: Radius
    dilations: tuple[Small, ...]
    window_width: Width | None = None
    feature_width: Width | None = None
    ranges: _StoredArrays | None = field(default=None, compare=False)
    name: Literal["compiled"] = "compiled"


@dataclass(frozen=True)
class Graph:
    """A network that tags on ONNX Runtime.

    Attributes:
        onnx: It names its weights, and does not hold them.
        weights: Those names. It may leave some out, such as the merging weights of a one-level pyramid.
    """

    onnx: Annotated[bytes, _FETCHED, _STORED]
    weights: tuple[str, ...]
    name: Literal["graph"] = "graph"


@dataclass(frozen=True)
class Member:
    """One trained network, with all that it needs to turn tokens into scores.

    Attributes:
        weights: By their names in PyTorch.
        tables: The featuriser's.
        feature_names: The token features that it needs, or None if it takes none.
        recipe: How it was trained: its `settings`, the name of its `encoder`, and a `summary`. Tagging never reads
            this and loading never checks it, so a release may add or drop any of it.
    """

    signature: Signature
    engine: Annotated[Loops | Graph, Field(discriminator="name")]
    weights: _StoredArrays
    tables: dict[str, _StoredArrays]
    featurizer_version: int
    feature_names: tuple[str, ...] | None
    recipe: dict[str, Any]


@dataclass(frozen=True)
class Rule:
    """The terms and regular expressions whose matches have one label."""

    label: str
    terms: tuple[str, ...]
    patterns: tuple[str, ...]


@dataclass(frozen=True)
class Adjustment:
    """What `calibrate` fits. The lattice is divided by the `temperature`, and then each label's spans gain its bias."""

    temperature: Annotated[float, Field(gt=0, allow_inf_nan=False)]
    biases: tuple[Annotated[float, Field(allow_inf_nan=False)], ...]


@dataclass(frozen=True)
class Promise:
    """The `threshold` at which redaction is expected to hide a share `recall` of the spans of some `labels`.

    Attributes:
        spans: How many the sample had.
        hidden: The share of the sample's characters, but for white space, that it hid.
    """

    recall: float
    labels: tuple[str, ...]
    threshold: Annotated[float, Field(ge=0, le=1)]
    spans: int
    hidden: float


@with_config(ConfigDict(extra="forbid"))
@dataclass(frozen=True)
class Model:
    """One member or an ensemble's several, and what they share. A model of rules alone has none.

    Attributes:
        labels: The network's own. The rules may have others.
        tokenizer: As `Tokenizer.to_json` gives it.
        columns: The layout of the training files, if it was given.
        mentions: The keys of the texts of the training spans, under `keys`.
        rules: In order of precedence.
    """

    labels: tuple[str, ...]
    tokenizer: dict[str, Any]
    columns: str | None
    mentions: _StoredArrays
    members: tuple[Member, ...]
    rules: tuple[Rule, ...] = ()
    adjustment: Adjustment | None = None
    promise: Promise | None = None

    def __post_init__(self) -> None:
        if not self.members and (self.labels or not self.rules):
            raise ValueError("a model without a network must have rules, and no labels but theirs")
        if self.adjustment and len(self.adjustment.biases) != len(self.labels):
            raise ValueError("an adjustment must have a bias for each label")

    def with_rules(self, rules: Iterable[Rule]) -> "Model":
        """Add rules, which win a tie with those that it has."""
        return replace(self, rules=tuple(dict.fromkeys([*rules, *self.rules])))
