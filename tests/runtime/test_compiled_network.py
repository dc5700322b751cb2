import numpy as np
import pytest

import segcrf
from segcrf import Document
from segcrf.features.batch import Batch
from segcrf.runtime.scorer import Scorer, build_codec
from tests.corpora import people_and_places


@pytest.mark.parametrize(
    ("width", "encoder"),
    [(64, {}), (5, {"radius": 2, "dilations": [3, 1]}), (37, {"radius": 0}), (16, {"document_context": False})],
)
@pytest.mark.parametrize("preset", ["fast", "default"])
def test_it_gives_the_scores_of_the_graph(preset, width, encoder):
    documents = people_and_places(20)
    config = {"embedder": {"width": width}, "encoder": encoder}
    model = segcrf.train(documents, dev="none", preset=preset, config=config, epochs=2, threads=1).model
    (member,) = model.members
    codec = build_codec(model.labels, member.config)
    # The last is read in overlapping windows, over several passes.
    batch = Batch.of([Document(["Mira"]), Document([]), *documents, Document(documents[0].tokens * 600)])
    compiled, graph = (Scorer(member, codec, use_graph).score(batch) for use_graph in (False, True))
    for ours, expected in zip(compiled, graph, strict=True):
        np.testing.assert_allclose(ours, expected, atol=1e-4)
