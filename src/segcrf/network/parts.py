"""A part is one kind of embedder, encoder or head. Its config class holds its settings, and describes and builds it."""

from typing import Annotated, Any, ClassVar, TypeAlias, get_args

from pydantic import BaseModel, ConfigDict, Field

from segcrf.model.signature import Input, Reach

Share: TypeAlias = Annotated[float, Field(strict=True, ge=0, lt=1)]
Rate: TypeAlias = Annotated[float, Field(strict=True, gt=0, le=10)]


class Section(BaseModel):
    """Some settings, each with its limits and its default."""

    model_config = ConfigDict(frozen=True, extra="forbid")


class PartConfig(Section):
    """Each direct subclass is a family, such as the encoders. Defining a subclass of that adds a kind to it.

    Attributes:
        kinds: The family's members.
        inputs: What the part needs of the featuriser, beyond what every network gets.
    """

    model_config = ConfigDict(ignored_types=(Reach,))  # A reach that no setting changes is a plain attribute.

    kinds: ClassVar[dict[str, Any]]
    inputs: ClassVar[tuple[Input, ...]]

    kind: str

    @classmethod
    def __pydantic_init_subclass__(cls, **options: Any) -> None:
        if PartConfig in cls.__bases__:
            cls.kinds = {}
            return
        kind = cls.model_fields["kind"]
        missing = list(cls.__abstractmethods__)
        missing += [name for name in cls.__class_vars__ if not hasattr(cls, name)]
        missing += [f"a default for {name}" for name, field in cls.model_fields.items() if field.is_required()]
        if missing:
            raise TypeError(f"{cls.__name__} must declare {', '.join(sorted(missing))}.")
        if not set(cls.inputs) <= set(get_args(Input)):
            raise TypeError(f"{cls.__name__}.inputs is {cls.inputs!r}; expected some of {get_args(Input)}.")
        # A class may replace itself, as when a notebook's cell is run again.
        if repr(earlier := cls.kinds.get(kind.default, cls)) != repr(cls):
            raise TypeError(f"{cls.__name__} must declare a kind of its own: {kind.default!r} is {earlier.__name__}.")
        cls.kinds[kind.default] = cls
