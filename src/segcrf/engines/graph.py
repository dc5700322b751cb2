"""Any network, as its graph on ONNX Runtime."""

import os
from collections.abc import Iterator, Sequence

from onnxruntime import InferenceSession, OrtValue, SessionOptions

from segcrf.errors import SegcrfError
from segcrf.features.batch import Batch
from segcrf.features.featurizer import Featurizer
from segcrf.lattice import LabelCodec, Potentials
from segcrf.lattice.potentials import FloatArray
from segcrf.model.contents import Arrays, Member

NODES = "nodes"
_MISFIT = "The model has been altered: its network does not fit its {}. Copy it again."


class GraphNetwork:
    def __init__(self, member: Member, featurizer: Featurizer, codec: LabelCodec) -> None:
        self._featurizer, self._codec = featurizer, codec
        self._full_rank = member.config.head.kind == "full-rank"
        # The session may point into these for as long as it lives.
        self._weights = {name: OrtValue.ortvalue_from_numpy(member.weights[name]) for name in member.graph_weights}
        self._session = _open_session(member.graph, self._weights)
        self._input_names = {each.name for each in self._session.get_inputs()}

    def lattices(self, batch: Batch) -> Iterator[Potentials]:
        """Yield the lattice over a batch's tokens, in parts."""
        return map(self._score_pass, self._featurizer.passes(batch))

    def _score_pass(self, inputs: Arrays) -> Potentials:
        lattice = Potentials(*self._run(Potentials._fields, inputs))
        # The kernels do not check their indices.
        tokens, (length, states) = len(inputs["kept"]), self._codec.allowed_segments.shape
        places = tokens if self._full_rank else 1
        expected = [(tokens, length, states), (places, states, states), (1, states), (1, states)]
        if [part.shape for part in lattice] != expected:
            raise SegcrfError(_MISFIT.format("labels"))
        return lattice

    def nodes(self, inputs: Arrays) -> FloatArray:
        """Return a pyramid's nodes, [L, kept rows, width]."""
        return self._run([NODES], inputs)[0][:, inputs["kept"]]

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
