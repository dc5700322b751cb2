"""Small networks in compiled loops.

Their layers are so small that ONNX Runtime spends longer between them than in them. Each module here mirrors the one
of that name in `segcrf.network`, and training checks the two against each other before it saves a model. A gap's state
is always zero, which is all the masking that they need.
"""

from segcrf.engines.compiled.engine import CompiledEngine

__all__ = ["CompiledEngine"]
