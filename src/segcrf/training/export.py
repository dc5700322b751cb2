"""From a PyTorch network to a member of a model. All use of the ONNX exporter is here."""

import io
import logging
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stderr
from typing import Any

import numpy as np
import torch

from segcrf.document import Document
from segcrf.engines import open_engine
from segcrf.errors import SegcrfError
from segcrf.features import featurizer
from segcrf.features.batch import Batch
from segcrf.lattice import Potentials
from segcrf.model.contents import Graph, Loops, Member
from segcrf.training.learner import Learner

OPSET = 20


def export(learner: Learner, engine: Loops | Graph, sample: Document, recipe: dict[str, Any]) -> Member:
    """Make the member, and check its engine against PyTorch on documents made from the tokens of `sample`."""
    member = Member(
        signature=learner.featurizer.signature,
        engine=engine,
        weights={name: weight.numpy() for name, weight in learner.network.finish().state_dict().items()},
        tables=learner.featurizer.tables(),
        featurizer_version=featurizer.VERSION,
        feature_names=learner.featurizer.feature_names,
        recipe=recipe,
    )
    score, longest = open_engine(member, learner.codec).score, learner.codec.max_length
    # The shapes that a traced graph is most likely to get wrong.
    for lengths in (longest + 9, 2, 2 * longest + 1), (1,), (max(2, longest - 1),), (100,):
        batch = _probe(sample, lengths)
        for exported, expected in zip(*(as_read(each(batch), batch) for each in (score, learner.score)), strict=True):
            tolerance = 1e-4 * (1 + np.abs(expected[np.isfinite(expected)]).max())
            np.testing.assert_allclose(exported, expected, 0, tolerance, err_msg="The export differs from PyTorch")
    return member


def trace(learner: Learner, sample: Document) -> Graph:
    """Make and check a network's graph. That holds no weights, so one that cannot be saved is refused untrained."""
    try:
        with _quiet():
            graph = _trace(learner, sample)
        export(learner, graph, sample, {})
    except Exception as error:  # A part's code, the exporter and ONNX Runtime share no narrower kind.
        name = learner.config.encoder.pretrained
        remedy = " Choose another encoder, such as FacebookAI/roberta-base." if name else ""
        raise SegcrfError(
            f"{name or 'The network'} does not export to ONNX ({type(error).__name__}), which tagging needs.{remedy}"
        ) from error
    return graph


def _trace(learner: Learner, sample: Document) -> Graph:
    from onnx_ir import ExternalTensor, to_proto  # Only now, since most networks need no graph.
    from onnx_ir.passes.common import ClearMetadataAndDocStringPass

    network = learner.network.finish()
    inputs = next(learner.featurizer.passes(_probe(sample, (7, 7))))
    program = torch.onnx.export(
        network,
        kwargs={"inputs": {name: torch.from_numpy(array) for name, array in inputs.items()}},
        input_names=list(inputs),
        output_names=[*Potentials._fields, *["nodes"] * learner.config.head.nodes],
        dynamic_shapes={"inputs": {name: [torch.export.Dim.AUTO] * array.ndim for name, array in inputs.items()}},
        opset_version=OPSET,
        dynamo=True,
        optimize=False,  # Not yet, or it would fold weights into constants.
        verbose=False,
    )
    assert program is not None
    model, graph = program.model, program.model.graph
    # The runtime supplies the weights, so that the file holds each only once. The optimiser must take them for inputs.
    weights = {name: graph.initializers.pop(name) for name in sorted(network.state_dict().keys() & graph.initializers)}
    for weight in weights.values():
        weight.const_value = None
        graph.inputs.append(weight)
    program.optimize()
    del graph.inputs[-len(weights) :]
    used: dict[str, Any] = {name: weight for name, weight in weights.items() if weight.uses()}
    for name, value in used.items():
        value.const_value = ExternalTensor("weights", None, None, value.dtype, shape=value.shape, name=name)
        graph.register_initializer(value)
    ClearMetadataAndDocStringPass()(model)  # They hold source paths and stack traces.
    return Graph(to_proto(model).SerializeToString(), tuple(used))


def as_read(lattice: Potentials, batch: Batch) -> Potentials:
    """Blank the segments that overrun their sentence, which nothing reads."""
    bounds, (rows, lengths, _) = batch.sentence_bounds, lattice.scores.shape
    room = bounds[1:].repeat(np.diff(bounds)) - np.arange(rows)
    return lattice._replace(scores=np.where((np.arange(lengths) < room[:, None])[..., None], lattice.scores, 0))


def _probe(sample: Document, lengths: tuple[int, ...]) -> Batch:
    """Make documents of these lengths. The exporter fixes any axis of size 1, so each token gets spare features."""
    documents = []
    for length in lengths:
        places = [place % len(sample) for place in range(length)]
        features = sample.features and [{"1": True, "2": True, **sample.features[place]} for place in places]
        documents.append(
            Document([sample.tokens[place] for place in places], (), (3, 4) if length > 4 else (), features)
        )
    return Batch.of(documents)


@contextmanager
def _quiet() -> Iterator[None]:
    """The exporter reports on its own workings, through warnings, logs and print."""
    disabled = logging.root.manager.disable
    logging.disable()
    try:
        with warnings.catch_warnings(action="ignore"), redirect_stderr(io.StringIO()):
            yield
    finally:
        logging.disable(disabled)
