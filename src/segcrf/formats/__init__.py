"""The one way in and out for every file: bytes become text, detection picks a format, and records stream through."""

from segcrf.formats.options import ReadOptions, WriteOptions
from segcrf.formats.parts import Reader, Writer
from segcrf.formats.record import Annotation, Labels, Place, Record
from segcrf.formats.source import Reading, Source

__all__ = [
    "Annotation",
    "Labels",
    "Place",
    "ReadOptions",
    "Reader",
    "Reading",
    "Record",
    "Source",
    "WriteOptions",
    "Writer",
]
