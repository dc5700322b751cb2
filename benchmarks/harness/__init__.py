"""What every benchmark shares. docs/benchmarks.md shows how to add one."""

from benchmarks.harness.pages import by_processor, table, times
from benchmarks.harness.processes import in_new_process, peak_megabytes, seconds
from benchmarks.harness.results import Record, Results
from benchmarks.harness.runner import Benchmark, Run, Runner, Timing, names_from

__all__ = [
    "Benchmark",
    "Record",
    "Results",
    "Run",
    "Runner",
    "Timing",
    "by_processor",
    "in_new_process",
    "names_from",
    "peak_megabytes",
    "seconds",
    "table",
    "times",
]
