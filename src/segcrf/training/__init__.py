"""Training a network in PyTorch, and exporting it for the runtime."""

from segcrf.training.api import train

__all__ = ["train"]
