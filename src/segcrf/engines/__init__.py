"""Running a trained network without torch."""

import os
import re
from collections.abc import Sequence

from segcrf.engines.compiled import CompiledEngine
from segcrf.engines.engine import Engine
from segcrf.errors import SegcrfError
from segcrf.lattice import LabelCodec
from segcrf.model.contents import Graph, Loops, Member

__all__ = ["Engine", "check_device", "open_engine"]

# Unless told before it is imported, ONNX Runtime stores an identifier for the machine and reports usage to its maker.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")


def check_device(device: str, members: Sequence[Member]) -> None:
    """Refuse an unknown device, and a GPU that would stay idle."""
    if not isinstance(device, str) or not re.fullmatch("cpu|cuda(:[0-9]+)?", device):
        raise SegcrfError(f"Cannot tag on the device {device!r}. Name cpu, cuda, or one GPU of several, as in cuda:1.")
    if device != "cpu" and not any(isinstance(member.engine, Graph) for member in members):
        raise SegcrfError(
            f"Nothing in this model can run on {device}: rules and small networks are compiled for the CPU. "
            "Leave out the device, which is for models such as `transformer`."
        )


def open_engine(member: Member, codec: LabelCodec, device: str = "cpu") -> Engine:
    """Start the engine that a member was saved for. Only a graph runs on the `device`."""
    match member.engine:
        case Loops():
            return CompiledEngine(member, member.engine, codec)
        case Graph():
            from segcrf.engines.graph import GraphEngine  # Only now: ONNX Runtime costs time and memory to import.

            return GraphEngine(member, member.engine, codec, device)
