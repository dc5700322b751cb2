"""Running one member's network."""

import os
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import numpy as np
from onnxruntime import InferenceSession, OrtValue, SessionOptions

from segcrf.bundle.config import Config
from segcrf.bundle.model import Arrays, Member
from segcrf.errors import SegcrfError
from segcrf.features import featurizer
from segcrf.features.batch import Batch
from segcrf.features.featurizer import Featurizer
from segcrf.kernels import LabelCodec, Potentials
from segcrf.kernels.potentials import FloatArray

NODES = "nodes"
_MISFIT = "The model has been altered: its network does not fit its {}. Copy it again."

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
    """A member's featuriser and graph. It holds no state between calls, so threads may share it."""

    def __init__(self, member: Member, codec: LabelCodec) -> None:
        if member.featurizer_version > featurizer.VERSION:
            raise SegcrfError("The model was saved by a newer segcrf, whose features differ. Upgrade segcrf.")
        self.featurizer = Featurizer.from_tables(member.config, member.feature_names, member.tables)
        self._codec = codec
        # The session may point into these for as long as it lives.
        self._weights = {name: OrtValue.ortvalue_from_numpy(member.weights[name]) for name in member.graph_weights}
        self._session = _open_session(member.graph, self._weights)
        self._input_names = {each.name for each in self._session.get_inputs()}

    def score(self, batch: Batch) -> Potentials:
        """Return the lattice over the batch's tokens, of which there must be some."""
        passes = [self._score_pass(inputs) for inputs in self.featurizer.passes(batch)]
        return join_passes(passes, self.featurizer.config, np.concatenate)

    def nodes(self, batch: Batch) -> FloatArray:
        """Return a pyramid's nodes, [L, tokens, width]; zero for a segment that would leave its sentence."""
        passes = self.featurizer.passes(batch)
        return np.concatenate([self._run([NODES], inputs)[0][:, inputs["kept"]] for inputs in passes], axis=1)

    def _run(self, outputs: Sequence[str], inputs: Arrays) -> list[FloatArray]:
        if not inputs.keys() >= self._input_names:
            raise SegcrfError(_MISFIT.format("features"))
        results: list[FloatArray] = self._session.run(outputs, {name: inputs[name] for name in self._input_names})
        return results

    def _score_pass(self, inputs: Arrays) -> Potentials:
        lattice = Potentials(*self._run(Potentials._fields, inputs))
        # The kernels do not check their indices.
        tokens, (length, states) = len(inputs["kept"]), self._codec.allowed_segments.shape
        places = tokens if self.featurizer.config.head.kind == "full-rank" else 1
        expected = [(tokens, length, states), (places, states, states), (1, states), (1, states)]
        if [part.shape for part in lattice] != expected:
            raise SegcrfError(_MISFIT.format("labels"))
        return lattice


def _open_session(graph: bytes, weights: dict[str, OrtValue]) -> InferenceSession:
    options = SessionOptions()
    # Threads share out whole batches instead, which scales better and keeps results the same.
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    # A plan for each size of input would be kept for ever.
    options.enable_mem_pattern = False
    options.log_severity_level = 4
    # A graph can name files to take weights from. Nothing can lie under this path, and it needs no writable folder.
    options.add_session_config_entry("session.model_external_initializers_file_folder_path", os.devnull)
    options.add_external_initializers(list(weights), list(weights.values()))
    return InferenceSession(graph, options, providers=["CPUExecutionProvider"])
