"""Dropout for small networks on a CPU."""

import torch
from torch import Tensor, nn

_LEVELS = 256


class Dropout(nn.Module):
    """Dropout with a rate rounded to 1/256, so that one random number serves eight elements.

    torch's own draws one for each, which on a CPU costs more than the convolution before it.
    """

    def __init__(self, rate: float) -> None:
        super().__init__()
        self.dropped = min(round(rate * _LEVELS), _LEVELS - 1)

    def forward(self, states: Tensor) -> Tensor:
        if not self.training or not self.dropped:
            return states
        numbers = torch.empty(states.numel() // 8 + 1, dtype=torch.int64, device=states.device)
        draws = numbers.random_(-(1 << 63), None).view(torch.uint8)[: states.numel()].view_as(states).to(states.dtype)
        return states * draws.ge_(self.dropped).mul_(_LEVELS / (_LEVELS - self.dropped))
