"""A training step through each public layer. Making one puts its inputs on the device; calling it gives the loss."""

from functools import partial

import torch

from segcrf.compat import CRF
from segcrf.crf import Lattice, SpanCRF, pool_words


def tags_step(device, batch_first=True, reduction="token_mean", tag_count=5):
    crf, tags = CRF(tag_count, batch_first).to(device), torch.tensor([[-100, 1, -100, 0], [2, 2, 3, 4]]).to(device)
    emissions = torch.randn(2, 4, tag_count).to(device).requires_grad_()
    return lambda: -crf(emissions, tags, tags != -100, reduction).sum()


def lattice_step(device):
    shapes = (2, 4, 3, 5), (2, 4, 5, 5), (2, 5)
    scores, transitions, start = (torch.randn(shape).to(device).requires_grad_() for shape in shapes)
    lengths, allowed = torch.tensor([4, 2]).to(device), torch.ones(scores.shape, dtype=torch.bool)
    allowed[:, 0, 0] = False

    def step():
        lattice = Lattice(scores, transitions, lengths, start=start)
        partial_loss = lattice.log_partition() - lattice.constrain(allowed).log_partition()
        return (partial_loss - lattice.log_prob([[(0, 3, 1), (3, 4, 0)], [(0, 2, 4)]])).sum()

    return step


def spans_step(device, head):
    layer, hidden = SpanCRF(6, ["A", "B"], head).to(device), torch.randn(2, 5, 6).to(device).requires_grad_()

    def step():
        words, mask = pool_words(hidden, [[None, 0, 0, 1, 2], [0, 1, None, None, None]], "mean")
        loss = layer.loss(words, mask, [[(0, 2, "A")], []], [None, ["B"]])
        return loss + layer(words, mask).log_partition().sum()

    return step


STEPS = {
    "tags": tags_step,
    "tags by time": partial(tags_step, batch_first=False, reduction="none"),
    "lattice": lattice_step,
    **{head: partial(spans_step, head=head) for head in ("low-rank", "full-rank", "pyramid")},
}
