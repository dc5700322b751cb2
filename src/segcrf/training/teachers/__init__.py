"""What labels unlabelled text for a student: one file for each kind of teacher, all of which follow `Teacher`."""

import torch

from segcrf.support.files import PathLike
from segcrf.tagging import Tagger, load
from segcrf.training.teachers.protocol import Teacher
from segcrf.training.teachers.tagger import TaggerTeacher

__all__ = ["Teacher", "open_teacher"]


def open_teacher(source: PathLike | Tagger, threads: int, device: torch.device) -> Teacher:
    """Open what `--teacher` names."""
    return TaggerTeacher(source if isinstance(source, Tagger) else load(source, threads), device)
