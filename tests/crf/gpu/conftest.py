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
            device = "cpu" if interpreted else "cuda"
            assert gpu.is_on_gpu(torch.zeros(1, device=device))
            yield device

    return enter
