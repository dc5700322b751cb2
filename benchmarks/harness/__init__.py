"""What every benchmark shares. docs/benchmarks.md shows how to add one."""

from benchmarks.harness.pages import table, table_of, times
from benchmarks.harness.results import Record, Results
from benchmarks.harness.runner import Benchmark, Run, Runner, Timing

__all__ = ["Benchmark", "Record", "Results", "Run", "Runner", "Timing", "table", "table_of", "times"]
