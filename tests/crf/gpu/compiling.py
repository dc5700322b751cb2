"""Compile, for GPUs that need not be here, the kernels that the layers launch. Triton must not be interpreting.

`python -m tests.crf.gpu.compiling 80 90` prints a line of JSON for each kernel and architecture.
"""

import json
import sys
from contextlib import suppress
from types import SimpleNamespace

import torch
import triton
from triton.backends.compiler import GPUTarget

from segcrf.crf import Lattice, gpu
from tests.crf.gpu.steps import tags_step


def launch_each_branch():
    """Between them, these take every branch that is chosen at compile time."""
    for reduction in "token_mean", "mean":
        tags_step("meta", reduction=reduction, tag_count=17)().backward()
    scores = torch.empty(2, 4, 3, 5, device="meta", dtype=torch.bfloat16, requires_grad=True)
    lattice = Lattice(scores, torch.empty(2, 4, 5, 5, device="meta"), torch.tensor([4, 0], device="meta"))
    lattice.log_prob([[(0, 3, 1), (3, 4, 0)], []]).sum().backward()
    lattice = Lattice(scores, torch.empty(5, 5, device="meta"))
    with torch.no_grad():
        lattice.log_partition()
    with suppress(NotImplementedError):  # Once launched, it asks for a path that `meta` does not hold.
        lattice.best()


def compile_for(architecture, launch=launch_each_branch):
    compiled, target = [], GPUTarget("cuda", architecture, 32)
    triton.runtime.driver.set_active(
        SimpleNamespace(
            get_current_target=lambda: target, get_current_device=lambda: architecture, get_current_stream=lambda _: 0
        )
    )
    triton.JITFunction.__getitem__ = lambda kernel, grid: (
        lambda *arguments, **options: compiled.append(kernel.warmup(*arguments, grid=grid, **options))
    )
    gpu.is_on_gpu = lambda tensor: tensor.is_meta
    launch()
    return compiled


if __name__ == "__main__":
    for architecture in map(int, sys.argv[1:]):
        for kernel in compile_for(architecture):
            (target,) = (line.split()[1] for line in kernel.asm["ptx"].splitlines() if line.startswith(".target"))
            sizes = {"code": len(kernel.asm["cubin"]), "shared": kernel.metadata.shared}
            print(json.dumps({"name": kernel.name, "target": target} | sizes))
