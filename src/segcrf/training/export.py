"""From the trained PyTorch network to a member of a model. All use of the ONNX exporter is here."""

import io
import warnings
from collections.abc import Iterator
from itertools import product

import numpy as np
import onnx
import torch
from torch import Tensor, nn

from segcrf.document import Document
from segcrf.engines.compiled import CompiledNetwork
from segcrf.engines.graph import NODES
from segcrf.engines.scorer import Scorer
from segcrf.errors import SegcrfError
from segcrf.features import featurizer
from segcrf.features.batch import Batch
from segcrf.lattice import Potentials
from segcrf.model.contents import Arrays, Member, TrainingSummary
from segcrf.network.network import Network
from segcrf.training.learner import Learner

OPSET = 18
_PREFIX = "network."


def export(learner: Learner, sample: Document, summary: TrainingSummary) -> Member:
    """Export the network, and check it against PyTorch on documents made from the tokens of `sample`."""
    network = learner.network.finish()
    weights = {name: weight.numpy() for name, weight in network.state_dict().items()}
    probes = list(_probes(sample, learner.codec.max_length))
    graph = _trace(network, next(learner.featurizer.passes(probes[0])))
    _declare_weights(graph.graph, weights)
    member = Member(
        config=learner.featurizer.config,
        graph=graph.SerializeToString(),
        graph_weights=tuple(tensor.name for tensor in graph.graph.initializer),
        weights=weights,
        tables=learner.featurizer.tables(),
        featurizer_version=featurizer.VERSION,
        feature_names=learner.featurizer.feature_names,
        summary=summary,
    )
    scorers = [Scorer(member, learner.codec)]
    if CompiledNetwork.can_run(member.config):
        scorers.append(Scorer(member, learner.codec, use_graph=True))
    for scorer, batch in product(scorers, probes):
        for exported, expected in zip(scorer.score(batch), learner.score(batch), strict=True):
            tolerance = 1e-4 * (1 + np.abs(expected[np.isfinite(expected)]).max())
            np.testing.assert_allclose(exported, expected, 0, tolerance, err_msg="The export differs from PyTorch")
    return member


def check_exportable(learner: Learner, sample: Document) -> None:
    """Export an untrained transformer, so that one which cannot be saved is refused before hours of training."""
    blank = TrainingSummary(seed=0, sentences=0, tokens=0, epochs=0, best_epoch=0, dev_f1=None, stopped="finished")
    try:
        export(learner, sample, blank)
    except Exception as error:  # The encoder's code, the exporter and ONNX Runtime share no narrower kind.
        raise SegcrfError(
            f"{learner.config.encoder.name} does not export to ONNX ({type(error).__name__}), which tagging needs. "
            "Choose another encoder, such as FacebookAI/roberta-base."
        ) from error


def _probes(sample: Document, max_length: int) -> Iterator[Batch]:
    """Yield batches of the shapes that a traced graph is most likely to get wrong, the most general first."""

    def document(length: int, sentence_starts: tuple[int, ...] = ()) -> Document:
        places = [place % len(sample) for place in range(length)]
        features = sample.features and [sample.features[place] for place in places]
        return Document([sample.tokens[place] for place in places], (), sentence_starts, features)

    yield Batch.of([document(max_length + 9, (3, 4)), document(2), document(2 * max_length + 1)])
    for length in 1, max(2, max_length - 1), 100:
        yield Batch.of([document(length)])


class _Positional(nn.Module):
    """The network, with the flat tuples of tensors that the exporter needs."""

    def __init__(self, network: Network, names: list[str]) -> None:
        super().__init__()
        self.network, self.names = network, names

    def forward(self, *tensors: Tensor) -> tuple[Tensor, ...]:
        lattice, nodes = self.network(dict(zip(self.names, tensors, strict=True)))
        return tuple(lattice) if nodes is None else (*lattice, nodes)


def _trace(network: Network, inputs: Arrays) -> onnx.ModelProto:
    outputs = [*Potentials._fields, *([NODES] if hasattr(network.towers[0].head, "pyramid") else [])]
    # The rank is all that is fixed, apart from the widths that later shapes are worked out from.
    fixed = {"vectors": 1, "flags": 1, "feature_rows": 0}
    axes = {
        name: {axis: f"{name}_{axis}" for axis in range(array.ndim) if axis != fixed.get(name)}
        for name, array in inputs.items()
    }
    file = io.BytesIO()
    with warnings.catch_warnings(action="ignore"):
        # The TorchScript exporter is deprecated, but its successor takes twenty times as long and embeds source paths.
        torch.onnx.export(
            _Positional(network, list(inputs)).eval(),
            tuple(map(torch.from_numpy, inputs.values())),
            file,  # type: ignore[arg-type]
            input_names=list(inputs),
            output_names=outputs,
            dynamic_axes=axes,
            opset_version=OPSET,
            export_params=False,
            do_constant_folding=False,
            dynamo=False,
        )
    return onnx.load_from_string(file.getvalue())


def _declare_weights(graph: onnx.GraphProto, weights: Arrays) -> None:
    """Turn the weights from inputs into constants that the runtime supplies, so the file holds each only once."""
    inputs = [each for each in graph.input if each.name.removeprefix(_PREFIX) not in weights]
    del graph.input[:]
    graph.input.extend(inputs)
    for node in graph.node:
        node.input[:] = [name.removeprefix(_PREFIX) for name in node.input]
    for name in sorted(weights.keys() & {name for node in graph.node for name in node.input}):
        kind = onnx.helper.np_dtype_to_tensor_dtype(weights[name].dtype)
        tensor = graph.initializer.add(name=name, dims=weights[name].shape, data_type=kind)
        tensor.data_location = onnx.TensorProto.EXTERNAL
        tensor.external_data.add(key="location", value="weights")
