"""Adversarial training (Miyato et al., 2017): learning from embeddings that are moved the way that hurts most."""

from collections.abc import Mapping

import torch
from torch import Tensor

from segcrf.network.rows import group_sums


def push(embeddings: Tensor, gradient: Tensor, inputs: Mapping[str, Tensor], share: float) -> Tensor:
    """Move `embeddings` [rows, width] along the loss's `gradient`, by a `share` of their length.

    Lengths are root mean squares over tokens. Every sentence gets the same push, and its doubtful tokens most of that.
    """
    mask, kept = inputs["mask"], inputs["kept"]
    sentences = (mask == 0).cumsum(0)
    squares, sizes = group_sums(torch.stack([gradient.square().sum(1), mask], 1), sentences, len(mask) + 1).T
    direction: Tensor = gradient / ((squares / sizes.clamp(min=1)).sqrt()[sentences, None] + 1e-12)
    # Not detached, or the network would inflate its embeddings without end, to outgrow a push that grows with them.
    length: Tensor = torch.linalg.vector_norm(embeddings[kept]) / len(kept) ** 0.5
    return embeddings + share * length * direction
