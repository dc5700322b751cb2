import os
from contextlib import contextmanager

import numpy as np
import pytest
import torch

from segcrf.crf import gpu


@pytest.fixture(autouse=True)
def _triton():
    if os.environ.get("CI") != "true":
        pytest.importorskip("triton")
    torch.manual_seed(0)


def _call_helpers_directly(patch):
    """The interpreter patches Triton's whole language anew at each call of a helper, which is most of its time."""
    from triton.runtime.interpreter import InterpretedFunction

    patching_call, called = InterpretedFunction.__call__, set()

    def call(function, *arguments, **options):
        if function in called:
            return function.rewrite()(*arguments, **options)
        called.add(function)
        return patching_call(function, *arguments, **options)

    patch.setattr(InterpretedFunction, "__call__", call)


@pytest.fixture
def on_gpu():
    """A context that gives a device whose tensors go to the GPU's kernels: the CPU, in Triton's interpreter."""
    interpreted = os.environ.get("TRITON_INTERPRET") == "1"
    if not interpreted and not torch.cuda.is_available():
        pytest.skip("needs a CUDA device, or TRITON_INTERPRET=1")

    @contextmanager
    def enter():
        with pytest.MonkeyPatch.context() as patch, np.errstate(all="ignore"):
            if interpreted:
                patch.setattr(gpu, "is_on_gpu", lambda tensor: True)
                _call_helpers_directly(patch)
            device = "cpu" if interpreted else "cuda"
            assert gpu.is_on_gpu(torch.zeros(1, device=device))
            yield device

    return enter
