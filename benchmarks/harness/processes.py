"""Measuring time and memory, and naming what they were measured on."""

import multiprocessing
import os
import re
import subprocess
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import TypeVar

import segcrf

MEGABYTE = 1_000_000

Result = TypeVar("Result")


def in_new_process(function: Callable[..., Result], *arguments: object) -> Result:
    """Call a function on one thread of a new process, which finds no cache warmed and no memory taken by another."""
    os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")  # Read as a process imports its libraries.
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def seconds(
    function: Callable[..., object], *arguments: object, clock: Callable[[], float] = time.perf_counter
) -> float:
    started = clock()
    _kept = function(*arguments)  # Freeing the result is not part of the work.
    return clock() - started


def in_turns(rounds: int, summary: Callable[[Sequence[float]], float], *measures: Callable[[], float]) -> list[float]:
    """Summarise each measure over rounds in which all take a turn, so that a drift in speed reaches them alike."""
    return list(map(summary, zip(*([measure() for measure in measures] for _ in range(rounds)), strict=True)))


def peak_megabytes() -> float:
    """From Linux's /proc, since `ru_maxrss` starts from the peak of the parent process."""
    return 1024 * int(re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0]) / MEGABYTE


def processor() -> str:
    """Name the design as LLVM does, such as `znver5`. Virtual machines give several designs the same brand name.

    If Numba is told to compile for another, that follows, as in `znver5-as-haswell`.
    """
    from llvmlite.binding import get_host_cpu_name

    return "-as-".join(filter(None, [get_host_cpu_name(), os.environ.get("NUMBA_CPU_NAME")]))


def commit() -> str | None:
    """Name the commit of the code that runs, with `-dirty` if that code differs from it; None outside a checkout."""

    def git(*arguments: str) -> str:
        command = ["git", "-C", str(Path(segcrf.__file__).parent), *arguments]
        return subprocess.run(command, capture_output=True, text=True, check=False).stdout.strip()

    name = git("rev-parse", "--short=10", "HEAD")
    return name + "-dirty" * bool(git("status", "--porcelain", ".", ":(top)benchmarks/*.py")) if name else None
