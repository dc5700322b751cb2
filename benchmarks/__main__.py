"""`python -m benchmarks` draws every table and chart of the manual from benchmarks/results."""

from benchmarks.harness import Results
from benchmarks.harness.pages import redraw

if __name__ == "__main__":
    redraw(Results())
