"""Running a trained network without torch."""

import os

from segcrf.engines.compiled import CompiledEngine
from segcrf.engines.engine import Engine
from segcrf.lattice import LabelCodec
from segcrf.model.contents import Graph, Loops, Member

__all__ = ["Engine", "open_engine"]

# Unless told before it is imported, ONNX Runtime stores an identifier for the machine and reports usage to its maker.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")


def open_engine(member: Member, codec: LabelCodec) -> Engine:
    """Start the engine that a member was saved for."""
    match member.engine:
        case Loops():
            return CompiledEngine(member, member.engine, codec)
        case Graph():
            from segcrf.engines.graph import GraphEngine  # Only now: ONNX Runtime costs time and memory to import.

            return GraphEngine(member, member.engine, codec)
