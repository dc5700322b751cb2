"""Reading and writing labelled corpora: one file for each format, behind one detection step."""

from segcrf.corpus.options import ReadOptions
from segcrf.corpus.reader import read

__all__ = ["ReadOptions", "read"]
