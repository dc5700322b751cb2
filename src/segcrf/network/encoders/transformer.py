"""A pretrained Hugging Face encoder as a token encoder."""

import json
from collections.abc import Mapping
from contextlib import nullcontext
from functools import cached_property

import torch
from llvmlite.binding import get_host_cpu_features
from torch import Tensor, nn

from segcrf.features.featurizer import InputSizes
from segcrf.model.signature import Reach
from segcrf.network.encoders.base import EncoderConfig, PretrainedLayer
from segcrf.support.extras import require

# A model's config may name code to fetch and run, for its layers or for its attention. And the fused kinds of attention
# choose their path by looking at the mask, which a traced graph cannot do.
BUILT_IN = {"trust_remote_code": False, "attn_implementation": "eager"}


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
        transformer = transformers.AutoModel.from_config(config, dtype=torch.float32, **BUILT_IN)
        # These are a third of the weights or more. Tuning them would also part the subwords in the data from the rest.
        transformer.get_input_embeddings().requires_grad_(False)
        self.transformer, self.width = transformer, config.hidden_size
        # XLNet computes 1.0 - mask, which exports only for floats.
        self._mask_type = torch.float32 if config.model_type == "xlnet" else torch.int64

    def forward(self, states: Tensor, inputs: Mapping[str, Tensor]) -> Tensor:
        mixed = self.mixed_precision and has_bfloat16(states.device) and self._runs_in_bfloat16
        with torch.autocast(states.device.type, torch.bfloat16) if mixed else nullcontext():
            hidden = self._encode(inputs["subwords"], inputs["subword_mask"])
        return torch.cat([hidden.flatten(0, 1).index_select(0, inputs["subword_places"]), states], dim=1)

    def _encode(self, subwords: Tensor, mask: Tensor) -> Tensor:
        hidden: Tensor = self.transformer(input_ids=subwords, attention_mask=mask.to(self._mask_type))[0]
        return hidden

    @cached_property
    def _runs_in_bfloat16(self) -> bool:
        """Not all do: the first DeBERTa fills scores of that type with the lowest float32."""
        ones = torch.ones(1, 4, dtype=torch.int64, device=next(self.parameters()).device)
        try:
            self.transformer.eval()  # Dropout would use up random numbers, and a resumed run would differ.
            with torch.no_grad(), torch.autocast(ones.device.type, torch.bfloat16):
                self._encode(ones, ones)
        except RuntimeError:
            return False
        finally:
            self.transformer.train(self.training)
        return True


def has_bfloat16(device: torch.device) -> bool:
    """In hardware, where it is about four times as fast as float32. Emulated, it is slower."""
    if device.type == "cpu":
        return bool(get_host_cpu_features().get("avx512bf16"))
    return device.type == "cuda" and torch.cuda.is_bf16_supported(including_emulation=False)
