"""Any network, as its graph on ONNX Runtime."""

import os
import sys
from collections.abc import Sequence
from contextlib import redirect_stdout

import numpy as np
import onnxruntime
from onnxruntime import InferenceSession, OrtValue, SessionOptions

from segcrf.engines.engine import Engine, join_passes
from segcrf.errors import SegcrfError
from segcrf.features.batch import Batch
from segcrf.lattice import LabelCodec, Potentials
from segcrf.lattice.potentials import FloatArray
from segcrf.model.contents import Arrays, Graph, Member

_MISFIT = "The model has been altered: its network does not fit its {}. Copy it again."
_CPU, _CUDA = "CPUExecutionProvider", "CUDAExecutionProvider"


class GraphEngine(Engine):
    def __init__(self, member: Member, graph: Graph, codec: LabelCodec, device: str = "cpu") -> None:
        super().__init__(member)
        self._codec, self._shape = codec, member.signature.lattice
        # The session may point into these for as long as it lives.
        self._weights = {name: OrtValue.ortvalue_from_numpy(member.weights[name]) for name in graph.weights}
        self._session = _open_session(graph.onnx, self._weights, device)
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


def _open_session(graph: bytes, weights: dict[str, OrtValue], device: str) -> InferenceSession:
    options = SessionOptions()
    # Threads share out whole batches instead, which scales better and keeps results the same.
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    # A plan for each size of input would be kept for ever.
    options.enable_mem_pattern = False
    options.log_severity_level = 4
    # A graph can name files to take weights from. Nothing can lie under this path, and it needs no writable folder.
    options.add_session_config_entry("session.model_external_initializers_file_folder_path", os.devnull)
    options.add_external_initializers(list(weights), list(weights.values()))
    if device == "cpu":
        return InferenceSession(graph, options, providers=[_CPU])
    return _open_on_gpu(graph, options, device)


def _open_on_gpu(graph: bytes, options: SessionOptions, device: str) -> InferenceSession:
    """Left to itself, ONNX Runtime answers each of these failures by going on with the CPU."""
    if _CUDA not in onnxruntime.get_available_providers():
        raise SegcrfError(
            f"Cannot tag on {device}: this ONNX Runtime is built for the CPU alone. "
            "Run `pip uninstall onnxruntime onnxruntime-gpu`, then `pip install 'onnxruntime-gpu[cuda,cudnn]'`."
        )
    settings = {
        "device_id": int(device.partition(":")[2] or 0),
        # Products keep all of float32's digits, as on the CPU.
        "use_tf32": 0,
        # By default it would time every algorithm for each new number of rows.
        "cudnn_conv_algo_search": "HEURISTIC",
    }
    try:
        with redirect_stdout(sys.stderr):  # It prints its complaints, and standard output may hold the results.
            onnxruntime.preload_dlls()  # Those of NVIDIA's libraries that pip installed are on no search path.
            session = InferenceSession(graph, options, providers=[(_CUDA, settings), _CPU], enable_fallback=False)
    except Exception as error:  # Its exceptions have no narrower base.
        raise SegcrfError(f"Cannot tag on {device}: {' '.join(str(error).split())}") from error
    if _CUDA not in session.get_providers():
        raise SegcrfError(
            f"Cannot tag on {device}: ONNX Runtime could not load CUDA. "
            "It needs NVIDIA's driver, and the libraries of `pip install 'onnxruntime-gpu[cuda,cudnn]'`."
        )
    session.disable_fallback()  # Older versions ignore the keyword.
    return session
