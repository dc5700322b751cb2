"""The systems that are compared.

A peer is a module with `train(corpus, seed, model)`, and `load(model)`, which gives a function from sentences of tokens
to their tags. It is imported only in the process that measures it.
"""

from hashlib import sha256
from importlib import import_module
from types import ModuleType

from segcrf.bundle.config import resolve_config

CRFSUITE, BERT = "crfsuite", "bert"
TITLES = {CRFSUITE: "CRFsuite", "fast": "`fast`", "default": "`default`", "spacy_ner": "spaCy", BERT: "BERT"}
PRESETS = ("fast", "default")


def peer(system: str) -> ModuleType:
    return import_module(f"benchmarks.peers.{system}")


def fingerprint(system: str) -> str | None:
    """A hash of a preset's settings. A recorded result counts only while that is unchanged."""
    return sha256(resolve_config(system, None).to_toml().encode()).hexdigest()[:8] if system in PRESETS else None
