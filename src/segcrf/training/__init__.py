"""Training a network in PyTorch, and exporting it for the runtime."""

from segcrf.support.extras import require

# An install for tagging only lacks these.
require("torch", None)
require("onnx", None)

from segcrf.training.api import train  # noqa: E402
from segcrf.training.auditing.api import audit  # noqa: E402
from segcrf.training.pretraining.api import pretrain  # noqa: E402

__all__ = ["audit", "pretrain", "train"]
