"""How much the service takes on."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Limits:
    """Together these bound the memory that requests can hold.

    Attributes:
        body_bytes: In one request. It also bounds `n_best` times the characters, and so the answer.
        texts: In one request.
        waiting: Requests that are arriving or queued, besides one for each worker.
        body_seconds: For a body to arrive, so that a stalled client gives up its place.
    """

    body_bytes: int = 4_000_000
    texts: int = 2_000
    waiting: int = 128
    body_seconds: float = 30
