"""Tagging with a trained model. Nothing here imports torch."""

import os

# Unless told before it is imported, ONNX Runtime stores an identifier for the machine and reports usage to its maker.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

from segcrf.runtime.tagger import Tagger, load

__all__ = ["Tagger", "load"]
