"""Running one member's network."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np

from segcrf.engines.compiled import CompiledNetwork
from segcrf.errors import SegcrfError
from segcrf.features import featurizer
from segcrf.features.batch import Batch
from segcrf.features.featurizer import Featurizer
from segcrf.lattice import LabelCodec, Potentials
from segcrf.lattice.potentials import FloatArray
from segcrf.model.config import Config
from segcrf.model.contents import Member

if TYPE_CHECKING:
    from segcrf.engines.graph import GraphNetwork

Scores = TypeVar("Scores", bound=Any)


def build_codec(labels: Sequence[str], config: Config) -> LabelCodec:
    return LabelCodec(labels, config.segment_length, config.head.long_spans)


def join_passes(passes: Sequence[Scores], config: Config, concatenate: Callable[[list[Any]], Any]) -> Scores:
    """Put the lattices of a batch's passes end to end, whether they hold arrays or tensors."""
    if len(passes) == 1:
        return passes[0]
    joined: Scores = passes[0]._replace(scores=concatenate([each.scores for each in passes]))
    if config.head.kind == "full-rank":
        joined = joined._replace(transitions=concatenate([each.transitions for each in passes]))
    return joined


class Scorer:
    """A member's featuriser and network. It holds no state between calls, so threads may share it."""

    def __init__(self, member: Member, codec: LabelCodec, use_graph: bool = False) -> None:
        """`use_graph` runs the member's graph even if it has a faster form."""
        if member.featurizer_version > featurizer.VERSION:
            raise SegcrfError("The model was saved by a newer segcrf, whose features differ. Upgrade segcrf.")
        self.featurizer = Featurizer.from_tables(member.config, member.feature_names, member.tables)
        self._network: CompiledNetwork | GraphNetwork
        if CompiledNetwork.can_run(member.config) and not use_graph:
            self._network = CompiledNetwork(member.weights, self.featurizer, codec)
        else:
            from segcrf.engines import graph  # Only now, since ONNX Runtime costs time and memory to import.

            self._network = graph.GraphNetwork(member, self.featurizer, codec)

    def score(self, batch: Batch) -> Potentials:
        """Return the lattice over the batch's tokens, of which there must be some."""
        return join_passes(list(self._network.lattices(batch)), self.featurizer.config, np.concatenate)

    def nodes(self, batch: Batch) -> FloatArray:
        """Return a pyramid's nodes, [L, tokens, width]; zero for a segment that would leave its sentence."""
        assert not isinstance(self._network, CompiledNetwork)
        return np.concatenate(list(map(self._network.nodes, self.featurizer.passes(batch))), axis=1)
