"""A pretrained Hugging Face encoder as a token encoder."""

import json
from collections.abc import Mapping
from contextlib import nullcontext

import torch
from torch import Tensor, nn

from segcrf.support.extras import require


class TransformerLayer(nn.Module):
    """Puts the transformer's state for each word's first subword beside the word's own features.

    Attributes:
        transformer: Random until training loads the pretrained weights into it.
        width: What it adds to each row.
        mixed_precision: Whether to multiply in bfloat16 on a device that has it, which is about four times as fast.
    """

    def __init__(self, architecture: str) -> None:
        super().__init__()
        transformers = require("transformers", "transformer")
        config = transformers.AutoConfig.for_model(**json.loads(architecture))
        # The fused kinds of attention choose their path by looking at the mask, which a traced graph cannot do.
        self.transformer = transformers.AutoModel.from_config(config, attn_implementation="eager", dtype=torch.float32)
        # These are a third of the weights or more. Tuning them would also part the subwords in the data from the rest.
        self.transformer.get_input_embeddings().requires_grad_(False)
        self.width = config.hidden_size
        self.mixed_precision = True

    def forward(self, states: Tensor, inputs: Mapping[str, Tensor]) -> Tensor:
        mixed = self.mixed_precision and _has_bfloat16(states.device)
        with torch.autocast(states.device.type, torch.bfloat16) if mixed else nullcontext():
            hidden = self.transformer(input_ids=inputs["subwords"], attention_mask=inputs["subword_mask"])[0]
        return torch.cat([hidden.flatten(0, 1).index_select(0, inputs["subword_places"]), states], dim=1)


def _has_bfloat16(device: torch.device) -> bool:
    """In hardware: emulated, it is slower than float32."""
    if device.type == "cpu":
        return torch.cpu._is_avx512_bf16_supported()  # The public `get_capabilities` is only in the newest versions.
    return device.type == "cuda" and torch.cuda.is_bf16_supported(including_emulation=False)
