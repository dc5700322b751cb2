"""A small network on top of the frozen encoder. It learns the labelled corpora, and then labels all the text."""

from collections.abc import Iterator, Sequence
from itertools import chain

import numpy as np
import torch
from torch import Tensor, nn

from segcrf.document.nesting import outermost
from segcrf.features.batch import Batch
from segcrf.features.featurizer import Featurizer
from segcrf.lattice import LabelCodec
from segcrf.network.dropout import Dropout
from segcrf.network.encoders.base import Encoder
from segcrf.support.progress import progress_bar
from segcrf.training.config import Config
from segcrf.training.pretraining.shards import Passage, Shard, draw_batches, draw_rounds, rows_of

_WIDTH, _DILATIONS = 192, (1, 2)
_DROPOUT = 0.2
_EPOCHS, _BATCH_TOKENS, _LEARNING_RATE = 4, 1000, 0.002
# A small corpus gets more epochs, or it would not be learnt.
_FEWEST_STEPS, _MOST_EPOCHS = 300, 30
_ROLES = "SEBI"  # In the codec's order.


class Tutor(nn.Module):
    """Scores each token's states, with a softmax for each set of labels. Sets share the labels that they both name.

    Args:
        sample: [tokens, width]; some of the encoder's states.
    """

    centre: Tensor
    spread: Tensor

    def __init__(self, label_sets: Sequence[tuple[str, ...]], sample: Tensor) -> None:
        super().__init__()
        config = Config().override({"encoder": {"dilations": _DILATIONS, "dropout": _DROPOUT}})
        self._featurizer = Featurizer(config.signature)
        self.register_buffer("centre", sample.mean(0))
        self.register_buffer("spread", sample.std(0) + 1e-6)
        self.projection = nn.Sequential(Dropout(_DROPOUT), nn.Linear(sample.shape[1], _WIDTH))
        self.encoder = Encoder(config.encoder, _WIDTH, self._featurizer.sizes)
        shared = LabelCodec(sorted({label for labels in label_sets for label in labels}))
        self.scores = nn.Linear(_WIDTH, shared.state_count + len(label_sets))
        # What is outside differs from set to set.
        self._columns = [
            [shared.state_count + number, *shared.states_of(labels).tolist()]
            for number, labels in enumerate(label_sets)
        ]
        self._firsts = dict(zip(label_sets, np.cumsum([0, *map(len, self._columns)]).tolist(), strict=False))

    def forward(self, passages: Sequence[Passage]) -> tuple[Tensor, Tensor]:
        """Return its last states [tokens, width], and the log probabilities [tokens, states of each set in turn]."""
        device = self.centre.device
        rows = self.projection((torch.from_numpy(rows_of(passages)).to(device) - self.centre) / self.spread)
        parts = []
        for arrays in self._featurizer.passes(Batch.of([passage.document for passage in passages])):
            inputs = {name: torch.from_numpy(each).to(device) for name, each in arrays.items()}
            kept, own, rows = inputs["kept"], rows[: len(arrays["kept"])], rows[len(arrays["kept"]) :]
            placed = own.new_zeros(len(arrays["mask"]), _WIDTH).index_copy(0, kept, own)
            parts.append(self.encoder(placed, inputs).index_select(0, kept))
        scores = self.scores(states := torch.cat(parts))
        return states, torch.cat([scores[:, columns].log_softmax(1) for columns in self._columns], dim=1)

    def learn(self, shards: Sequence[Shard], random: np.random.Generator) -> None:
        tokens, seen = sum(shard.tokens for shard in shards), 0
        epochs = min(max(_EPOCHS, _FEWEST_STEPS * _BATCH_TOKENS // tokens), _MOST_EPOCHS)
        optimizer = torch.optim.AdamW(self.parameters(), weight_decay=0.1, fused=True)
        rounds = draw_rounds(shards, epochs, random)
        with progress_bar() as show:
            for passages in chain.from_iterable(draw_batches(each, _BATCH_TOKENS, random) for each in rounds):
                show("Learning the labels", share := seen / (epochs * tokens))
                optimizer.param_groups[0]["lr"] = _LEARNING_RATE * min(0.1 + 20 * share, 1 - share)
                chances = self(passages)[1]
                allowed = torch.from_numpy(np.concatenate(list(self._allowed(passages)))).to(chances.device)
                (-chances.masked_fill(~allowed, -1e4).logsumexp(1).sum() / _BATCH_TOKENS).backward()
                optimizer.step()
                optimizer.zero_grad()
                seen += len(chances)
        self.eval()

    def _allowed(self, passages: Sequence[Passage]) -> Iterator[np.ndarray]:
        """Yield [tokens, states]: each token's own, and outside a span those of any label that was not looked for."""
        for document, *_, labels in passages:
            allowed = np.zeros((len(document), sum(map(len, self._columns))), bool)
            own = allowed[:, self._firsts[labels] :]
            looked_for = labels if document.annotated_labels is None else document.annotated_labels
            outside = [True, *(label not in looked_for for label in labels for _ in _ROLES)]
            own[:, : len(outside)] = outside
            for start, end, label in outermost(document.ranges):  # A base is a chain.
                own[start:end] = False
                roles = "S" if end - start == 1 else "B" + "I" * (end - start - 2) + "E"
                own[
                    range(start, end), [1 + len(_ROLES) * labels.index(label) + _ROLES.index(each) for each in roles]
                ] = True
            yield allowed
