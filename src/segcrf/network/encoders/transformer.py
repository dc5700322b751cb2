"""A pretrained Hugging Face encoder as a token encoder."""

import json
from collections.abc import Mapping
from contextlib import nullcontext

import torch
from llvmlite.binding import get_host_cpu_features
from torch import Tensor, nn

from segcrf.features.featurizer import InputSizes
from segcrf.model.signature import Reach
from segcrf.network.encoders.base import EncoderConfig, PretrainedLayer
from segcrf.support.extras import require


class TransformerConfig(EncoderConfig):
    kind: str = "transformer"
    inputs = ("subwords",)
    reach = Reach(0, 32)  # It sees without limit, so the windows on a long sentence are an approximation.

    name: str = "FacebookAI/roberta-base"

    def build(self, width: int, sizes: InputSizes) -> tuple[list[nn.Module], int]:
        assert sizes.architecture is not None
        layer = TransformerLayer(sizes.architecture)
        return [layer], layer.width + width

    @property
    def pretrained(self) -> str:
        return self.name


class TransformerLayer(PretrainedLayer):
    """Puts the transformer's state for each word's first subword beside the word's own features.

    Attributes:
        width: What it adds to each row.
    """

    def __init__(self, architecture: str) -> None:
        super().__init__()
        transformers = require("transformers", "transformer")
        config = transformers.AutoConfig.for_model(**json.loads(architecture))
        # The fused kinds of attention choose their path by looking at the mask, which a traced graph cannot do.
        transformer = transformers.AutoModel.from_config(config, attn_implementation="eager", dtype=torch.float32)
        # These are a third of the weights or more. Tuning them would also part the subwords in the data from the rest.
        transformer.get_input_embeddings().requires_grad_(False)
        self.transformer, self.width = transformer, config.hidden_size

    def forward(self, states: Tensor, inputs: Mapping[str, Tensor]) -> Tensor:
        mixed = self.mixed_precision and _has_bfloat16(states.device)
        with torch.autocast(states.device.type, torch.bfloat16) if mixed else nullcontext():
            hidden = self.transformer(input_ids=inputs["subwords"], attention_mask=inputs["subword_mask"])[0]
        return torch.cat([hidden.flatten(0, 1).index_select(0, inputs["subword_places"]), states], dim=1)


def _has_bfloat16(device: torch.device) -> bool:
    """In hardware, where it is about four times as fast as float32. Emulated, it is slower."""
    if device.type == "cpu":
        return bool(get_host_cpu_features().get("avx512bf16"))
    return device.type == "cuda" and torch.cuda.is_bf16_supported(including_emulation=False)
