"""Running a Hugging Face model that is not being trained, as fast as the machine allows."""

from collections.abc import Sequence
from contextlib import nullcontext
from hashlib import sha256
from typing import Any

import numpy as np
import torch
from torch import Tensor

from segcrf.document import Document
from segcrf.features.batch import Batch
from segcrf.features.layout import Layout, lay_out
from segcrf.features.subwords import Subwords
from segcrf.matrices import Floats
from segcrf.network.encoders.transformer import has_bfloat16
from segcrf.network.rows import group_sums
from segcrf.training.integers import use_integers

_PROBE_SHAPE = 8, 48


class FrozenModel:
    """Gives each word the mean output of its subwords or, with `first_only`, that of its first.

    Attributes:
        fingerprint: Tells it from a model with other weights, even under the same name.
    """

    def __init__(self, model: Any, subwords: Subwords, device: torch.device, first_only: bool = False) -> None:
        self._subwords, self._device, self._first_only = subwords, device, first_only
        self._model = model.float().eval().requires_grad_(False).to(device)
        digest = sha256(subwords.arrays["tokenizer"].tobytes())
        for name, weight in model.named_parameters():
            if "pooler" not in name:  # That may be random.
                digest.update(weight.cpu().contiguous().numpy())
        self.fingerprint = digest.hexdigest()
        if device.type == "cpu" and not has_bfloat16(device):
            use_integers(model)
            # Fixed subwords show it the large columns, so that a word's state does not depend on where a run began.
            rows = len(model.get_input_embeddings().weight)
            probe = torch.from_numpy(np.random.default_rng(0).integers(rows // 100, rows // 2, _PROBE_SHAPE))
            model(input_ids=probe[:, : subwords.positions])

    @torch.no_grad()
    def outputs(self, documents: Sequence[Document]) -> Floats:
        """Return [tokens, width], for the documents end to end."""
        lengths = [self._subwords.counts(Batch.of([document])).sum() for document in documents]
        order = np.argsort(lengths, kind="stable")  # To spare padding.
        batch = Batch.of([documents[index] for index in order])
        counts = self._subwords.counts(batch)
        states = torch.cat([self._read(batch, layout, counts) for layout in lay_out(batch, 0, 0, counts)])
        parts = np.split(states.cpu().numpy(), batch.document_bounds[1:-1])
        return np.concatenate([parts[place] for place in np.argsort(order)])

    def _read(self, batch: Batch, layout: Layout, counts: np.ndarray) -> Tensor:
        inputs = {
            name: torch.from_numpy(each).to(self._device) for name, each in self._subwords.inputs(batch, layout).items()
        }
        with torch.autocast(self._device.type, torch.bfloat16) if has_bfloat16(self._device) else nullcontext():
            hidden = self._model(input_ids=inputs["subwords"], attention_mask=inputs["subword_mask"])[0].flatten(0, 1)
        if self._first_only:
            firsts: Tensor = hidden[inputs["subword_places"]]
            return firsts.float()
        sizes = torch.from_numpy(counts[layout.tokens]).to(self._device)
        words = torch.repeat_interleave(sizes)
        within = torch.arange(len(words), device=self._device) - (sizes.cumsum(0) - sizes)[words]
        places = (inputs["subword_places"][words] + within).clamp(max=len(hidden) - 1)
        return group_sums(hidden[places].float(), words, len(sizes)) / sizes[:, None]
