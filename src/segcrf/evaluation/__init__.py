"""Comparing predicted spans with gold ones. Importing this needs the standard library alone."""

from segcrf.evaluation.counts import Counts, Scores, evaluate

__all__ = ["Counts", "Scores", "evaluate"]
