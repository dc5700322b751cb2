"""Heads, one to a file. Every file here is imported, which is all that registers its kind."""

from importlib import import_module
from pkgutil import iter_modules

from segcrf.network.heads.base import Head, HeadConfig, HeadOutput

__all__ = ["Head", "HeadConfig", "HeadOutput"]

for _module in iter_modules(__path__):
    import_module(f"{__name__}.{_module.name}")
