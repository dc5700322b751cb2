"""Any network, as its graph on ONNX Runtime."""

import os
from collections.abc import Sequence

import numpy as np
from onnxruntime import InferenceSession, OrtValue, SessionOptions

from segcrf.engines.engine import Engine, join_passes
from segcrf.errors import SegcrfError
from segcrf.features.batch import Batch
from segcrf.lattice import LabelCodec, Potentials
from segcrf.lattice.potentials import FloatArray
from segcrf.model.contents import Arrays, Graph, Member

_MISFIT = "The model has been altered: its network does not fit its {}. Copy it again."


class GraphEngine(Engine):
    def __init__(self, member: Member, graph: Graph, codec: LabelCodec) -> None:
        super().__init__(member)
        self._codec, self._shape = codec, member.signature.lattice
        # The session may point into these for as long as it lives.
        self._weights = {name: OrtValue.ortvalue_from_numpy(member.weights[name]) for name in graph.weights}
        self._session = _open_session(graph.onnx, self._weights)
        self._input_names = {each.name for each in self._session.get_inputs()}

    def score(self, batch: Batch) -> Potentials:
        return join_passes(list(map(self._score_pass, self.featurizer.passes(batch))), self._shape, np.concatenate)

    def nodes(self, batch: Batch) -> FloatArray:
        passes = self.featurizer.passes(batch)
        return np.concatenate([self._run(["nodes"], inputs)[0][:, inputs["kept"]] for inputs in passes], axis=1)

    def _score_pass(self, inputs: Arrays) -> Potentials:
        lattice = Potentials(*self._run(Potentials._fields, inputs))
        # The kernels do not check their indices.
        tokens, (length, states) = len(inputs["kept"]), self._codec.allowed_segments.shape
        places = tokens if self._shape.varying_transitions else 1
        expected = [(tokens, length, states), (places, states, states), (1, states), (1, states)]
        if [part.shape for part in lattice] != expected:
            raise SegcrfError(_MISFIT.format("labels"))
        return lattice

    def _run(self, outputs: Sequence[str], inputs: Arrays) -> list[FloatArray]:
        if not inputs.keys() >= self._input_names:
            raise SegcrfError(_MISFIT.format("features"))
        results: list[FloatArray] = self._session.run(outputs, {name: inputs[name] for name in self._input_names})
        return results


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
