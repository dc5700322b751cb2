"""The contract of every encoder and head: those in the package, and the manual's examples of adding one."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch

import segcrf
from segcrf import Document
from segcrf.crf import SpanCRF
from segcrf.features.batch import Batch
from segcrf.features.featurizer import Featurizer
from segcrf.model.signature import Reach
from segcrf.network import encoders
from segcrf.network.config import FAMILIES
from segcrf.network.encoders import EncoderConfig
from segcrf.network.encoders.none import NoEncoderConfig
from segcrf.network.encoders.window import WindowConfig
from segcrf.network.heads import HeadConfig
from segcrf.tagging import runtime_of
from segcrf.training.export import as_read
from segcrf.training.learner import Learner
from segcrf.training.pretrained import load_subwords
from tests import pretrained
from tests.corpora import assert_same_spans, marked, people_and_places, ranges
from tests.manual import ROOT, examples
from tests.settings import resolve_config

EXAMPLES = [code for _, code in examples(ROOT / "docs" / "extending.md") if "kind: str =" in code]
PARTS = [(section, kind) for section in ("encoder", "head") for kind in FAMILIES[section].kinds]
PARTS += [("encoder", "gated"), ("head", "edges")]
LONG_NAME = marked("We like [LOC the Old Upper Road by the Far North Harbour Gate] a lot")
CORPUS = people_and_places(60) + [LONG_NAME] * 4
# For whichever parts have them: narrow, with more than the usual reach, and with segments shorter than a span.
SETTINGS = {"width": 32, "radius": 2, "window": 2, "max_length": 3}
TAG = """
import json, sys, segcrf
print(json.dumps([segcrf.load(sys.argv[1]).tag(sys.argv[2]), sorted({"torch", "transformers"} & {*sys.modules})]))
"""

pytestmark = pytest.mark.usefixtures("own_kinds")


@pytest.fixture(params=PARTS, ids="-".join)
def settings(request, tmp_path, own_kinds):
    """Those of `fast`, with this one part in place of its own."""
    for code in EXAMPLES:
        exec(code, {"__name__": "example"})
    section, kind = request.param
    part = FAMILIES[section].kinds[kind]
    own = {"kind": kind} | {name: value for name, value in SETTINGS.items() if name in part.model_fields}
    if "subwords" in part.inputs:
        return pretrained.QUICK | {section: own | {"name": str(pretrained.build(tmp_path / "encoder", "bert"))}}
    return {section: own}


def train(documents, **options):
    return segcrf.train(documents, dev="none", threads=1, **options)


def assert_learnt(tagger, documents):
    assert [ranges(spans) for spans in tagger.tag_many(documents)] == [each.ranges for each in documents]


def test_a_part_is_learnt_saved_reloaded_and_taught_more_labels(settings, tmp_path):
    trained = train(CORPUS, preset="fast", config=settings, epochs=20, output=tmp_path / "model")
    loaded = segcrf.load(tmp_path / "model")
    if settings != {"encoder": {"kind": "none"}}:  # Without context, a name's words are ambiguous.
        assert_learnt(loaded, CORPUS)
    assert segcrf.evaluate(CORPUS, loaded.tag_many(CORPUS)).f1 > 90

    documents = [*CORPUS, Document(LONG_NAME.tokens * 400)]  # Long enough for several passes of the network.
    for document, batched in zip(documents, loaded.tag_many(documents), strict=True):
        assert_same_spans(batched, trained.tag(document))

    text = "Mira Voss flew to Lisbon."
    spans, imported = json.loads(subprocess.check_output([sys.executable, "-c", TAG, tmp_path / "model", text]))
    assert_same_spans(as_spans(spans), trained.tag(text))
    assert not imported

    firms = [marked("[ORG Ell Mills] closed"), marked("We sued [ORG Quarn Ltd] today")]
    wider = train(firms * 8 + CORPUS[:20], init=loaded, epochs=12)
    assert wider.labels == [*loaded.labels, "ORG"]
    assert_learnt(wider, firms)
    assert segcrf.evaluate(CORPUS, wider.tag_many(CORPUS)).f1 > 90


def as_spans(rows):
    return [segcrf.Span(*row[:4], tuple(row[4]), row[5]) for row in rows]


def random_network(settings):
    config = resolve_config("fast", settings).override({"encoder": {"document_context": False}})
    subwords = config.encoder.pretrained and load_subwords(config.encoder.pretrained)
    featurizer = Featurizer(config.signature, subwords=subwords).fitted([Batch.of(CORPUS)])
    torch.manual_seed(0)
    learner = Learner(featurizer, ["PER", "LOC"], config, torch.device("cpu"))
    for weight in learner.network.finish().parameters():
        torch.nn.init.normal_(weight, std=0.2)
    return learner


def leak_from_neighbours(learner):
    """The most that a sentence's scores change when others lie either side of it."""
    tokens, others = LONG_NAME.tokens, CORPUS[0].tokens
    if learner.config.encoder.reads_documents:
        documents = [Document(others), Document(tokens), Document(others)]
    else:
        documents = [Document(others + tokens + others, sentence_starts=[len(others), len(others + tokens)])]
    alone, among = (as_read(learner.score(batch), batch) for batch in map(Batch.of, ([Document(tokens)], documents)))
    return largest_change(alone.scores, among.scores[len(others) : -len(others)])


def leak_past_the_overlap(learner):
    """The most that a token's scores change with the words beyond its overlap."""
    near = (LONG_NAME.tokens * 20)[: 2 * learner.featurizer.overlap + 1]
    scores = (learner.score(Batch.of([Document((far,) * 9 + near + (far,) * 9)])).scores for far in ("Mira", "."))
    return largest_change(*(each[len(each) // 2] for each in scores))


def largest_change(before, after):
    return np.abs(np.nan_to_num(before, neginf=0) - np.nan_to_num(after, neginf=0)).max()


def test_a_part_reads_no_further_than_it_declares(settings):
    learner = random_network(settings)
    assert leak_from_neighbours(learner) < 1e-4
    if not {"steps", "subwords"} & {*learner.config.encoder.inputs}:  # These read a whole piece, however long.
        assert leak_past_the_overlap(learner) < 1e-4


def test_a_part_that_understates_its_reach_would_be_caught():
    class Boastful(WindowConfig):
        kind: str = "boastful"

        @property
        def reach(self):
            return Reach(0, 0)

    learner = random_network({"encoder": {"kind": "boastful", "radius": 3}})
    assert min(leak_from_neighbours(learner), leak_past_the_overlap(learner)) > 0.01


def test_an_added_head_serves_as_a_pytorch_layer():
    exec(EXAMPLES[1], {"__name__": "example"})
    layer, words = SpanCRF(4, ["PER"], head="edges", max_length=2), torch.eye(4)[None]
    optimizer = torch.optim.Adam(layer.parameters(), 0.3)
    for _ in range(20):
        optimizer.zero_grad()
        layer.loss(words, None, [[(1, 4, "PER")]]).backward()
        optimizer.step()
    assert [span[:3] for span in layer.decode(words)[0]] == [(1, 4, "PER")]


def test_a_file_in_the_folder_is_all_that_adds_a_part(tmp_path, monkeypatch):
    (tmp_path / "gated.py").write_text(EXAMPLES[0])
    monkeypatch.setattr(encoders, "__path__", [*encoders.__path__, str(tmp_path)])
    try:
        exec(Path(encoders.__file__).read_text(), vars(encoders))
        assert resolve_config("fast", {"encoder": {"kind": "gated", "radius": 4}}).signature.reach.gap == 4
    finally:
        del sys.modules["segcrf.network.encoders.gated"], encoders.gated


def test_a_part_that_forgets_a_declaration_cannot_be_defined():
    with pytest.raises(TypeError, match="Empty must declare a default for kind, build, inputs, reach"):

        class Empty(EncoderConfig):
            pass

    with pytest.raises(TypeError, match="must declare build, reach, varying_transitions"):

        class Headless(HeadConfig):
            kind: str = "headless"
            inputs = ()

    with pytest.raises(TypeError, match="a kind of its own: 'window' is WindowConfig"):

        class Nameless(WindowConfig):
            pass

    with pytest.raises(TypeError, match=r"inputs is \('step',\); expected some of .*'steps'"):

        class Misspelt(WindowConfig):
            kind: str = "misspelt"
            inputs = ("step",)


def test_a_graph_is_the_same_for_any_weights_and_says_nothing_of_the_machine(capfd, recwarn):
    class UncompiledConfig(NoEncoderConfig):  # A subclass does not inherit the compiled form.
        kind: str = "uncompiled"

    config = {"encoder": {"kind": "uncompiled", "document_context": False}}
    taggers = (train(CORPUS[:5], preset="fast", config=config, epochs=1, seed=seed) for seed in (0, 1))
    first, second = (runtime_of(tagger).model.members[0] for tagger in taggers)
    assert first.engine == second.engine
    assert set(first.engine.weights) == set(first.weights)
    assert not any(trace in first.engine.onnx for trace in (b".py", sys.prefix.encode(), bytes(ROOT)))
    assert (capfd.readouterr(), recwarn.list) == (("", ""), [])
