"""What tagging needs of any way to run a network."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from segcrf.errors import SegcrfError
from segcrf.features import featurizer
from segcrf.features.batch import Batch
from segcrf.features.featurizer import Featurizer
from segcrf.lattice import LabelCodec, NestedCodec, Potentials
from segcrf.lattice.potentials import FloatArray
from segcrf.model.contents import Member
from segcrf.model.signature import LatticeShape

_Lattice = TypeVar("_Lattice", bound=Any)


class Engine(ABC):
    """Runs one member, from documents to scores. It holds no state between calls, so threads may share it."""

    def __init__(self, member: Member) -> None:
        if member.featurizer_version > featurizer.VERSION:
            raise SegcrfError("The model was saved by a newer segcrf, whose features differ. Upgrade segcrf.")
        self.featurizer = Featurizer.from_tables(member.signature, member.feature_names, member.tables)

    @abstractmethod
    def score(self, batch: Batch) -> Potentials:
        """Return the lattice over the batch's tokens, of which there must be some."""

    def nodes(self, batch: Batch) -> FloatArray:
        """Return [L, tokens, width], if the head has nodes; zero for a segment that would leave its sentence."""
        raise NotImplementedError


def build_codec(labels: Sequence[str], shape: LatticeShape) -> LabelCodec:
    if shape.nested:
        return NestedCodec(labels, shape.segment_length)
    return LabelCodec(labels, shape.segment_length, shape.long_spans)


def join_passes(passes: Sequence[_Lattice], shape: LatticeShape, concatenate: Callable[[list[Any]], Any]) -> _Lattice:
    """Put the lattices of a batch's passes end to end, whether they hold arrays or tensors."""
    if len(passes) == 1:
        return passes[0]
    joined: _Lattice = passes[0]._replace(scores=concatenate([each.scores for each in passes]))
    if shape.varying_transitions:
        joined = joined._replace(transitions=concatenate([each.transitions for each in passes]))
    return joined
