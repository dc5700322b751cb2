"""What goes over the wire. The docstrings and descriptions are shown in the OpenAPI document."""

from typing import Annotated, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field

from segcrf.document.spans import LOWEST_THRESHOLD
from segcrf.tagging.tagger import MAX_ALTERNATIVES

Probability = Annotated[float, Field(ge=0, le=1)]
# In JSON, 3.0 is the integer 3.
_WHOLE = BeforeValidator(lambda value: int(value) if isinstance(value, float) and value.is_integer() else value)


class TagRequest(BaseModel):
    """Texts to tag. Each is a document of its own."""

    model_config = ConfigDict(
        extra="forbid", strict=True, json_schema_extra={"examples": [{"texts": ["Mira Voss flew to Lisbon."]}]}
    )

    texts: list[str] = Field(fail_fast=True)
    threshold: Annotated[float, Field(ge=LOWEST_THRESHOLD, le=1)] | None = Field(
        None, description="Give every span this probable, instead of the best reading. Below 0.5 they may overlap."
    )
    n_best: Annotated[int, Field(ge=1, le=MAX_ALTERNATIVES), _WHOLE] | None = Field(
        None, description="Add up to this many readings of each text, as `alternatives`."
    )


class RedactRequest(BaseModel):
    """Texts to redact. Each is a document of its own."""

    model_config = TagRequest.model_config

    texts: list[str] = Field(fail_fast=True)
    labels: list[str] = Field(
        default_factory=list, fail_fast=True, description="Those to hide. By default, those of `segcrf redact`."
    )
    style: Literal["label", "mask", "numbered"] = Field(
        "label", alias="with", description="Write `[PER]`, `████` or `[PER 1]`."
    )


class Redacted(BaseModel):
    text: str = Field(description="With stand-ins. Nothing that was hidden is sent back.")


class RedactResponse(BaseModel):
    """One result for each text, in order."""

    results: list[Redacted]
    recall: Probability | None = Field(description="The share of spans that the model promises to hide, if it does.")


class Span(BaseModel):
    """A labelled stretch of the text. Ranges are half-open. A nested model's may lie in another, which comes first."""

    start: int = Field(description="In code points, not UTF-16 units or bytes.")
    end: int
    token_span: tuple[int, int]
    label: str
    text: str
    probability: Probability = Field(description="The marginal probability of exactly this range and label.")


class Reading(BaseModel):
    """One way to tag the whole text."""

    probability: Probability
    spans: list[Span]


class Record(BaseModel):
    """What was found in one text, as `segcrf tag` writes it."""

    text: str
    tokens: list[str]
    spans: list[Span]
    alternatives: list[Reading] = Field(default_factory=list, description="Only with `n_best`; best first.")


class TagResponse(BaseModel):
    """One record for each text, in order."""

    results: list[Record]


class Health(BaseModel):
    status: Literal["ok"]


class Refusal(BaseModel):
    detail: str = Field(description="The cause and the remedy.")
