import pickle
import shutil
import subprocess
import sys
from dataclasses import replace

import pytest
import spacy
from spacy.tokens import Doc, DocBin
from spacy.training import Example

import segcrf
from segcrf import SegcrfError
from segcrf.tagging import runtime_of

TEXT = "🙂 Mira Voss flew to Lisbon."
ENTITIES = [("Mira Voss", "PER"), ("Lisbon", "LOC")]


def pipeline(model, **config):
    nlp = spacy.blank("xx")
    nlp.add_pipe("segcrf", config={"model": str(model), **config})
    return nlp


def named(spans):
    return [(span.text, span.label_) for span in spans]


def test_spans_entities_and_scores_are_the_librarys(tiny_model):
    nlp, tagger = pipeline(tiny_model), segcrf.load(tiny_model)
    texts = [TEXT, "", "  ", "Tomas  ran\n"]
    assert named(nlp(TEXT).ents) == ENTITIES
    assert nlp.pipe_labels["segcrf"] == tagger.labels
    for docs in (map(nlp, texts), nlp.pipe(texts, batch_size=3)):
        for doc, spans in zip(docs, tagger.tag_many(texts), strict=True):
            group = doc.spans["segcrf"]
            assert [(span.start_char, span.end_char, span.label_) for span in group] == [span[:3] for span in spans]
            assert group.attrs["scores"] == pytest.approx([span.probability for span in spans], abs=1e-4)
            assert list(doc.ents) == list(group)


def test_a_nested_model_fills_the_span_group_and_its_outer_spans_are_the_entities(nested_model):
    doc = pipeline(nested_model)("Visit Bank of Lisbon")
    assert named(doc.spans["segcrf"]) == [("Bank of Lisbon", "ORG"), ("Lisbon", "LOC")]
    assert named(doc.ents) == [("Bank of Lisbon", "ORG")]


def test_a_saved_pipeline_keeps_its_rules(tiny_model, tmp_path):
    (rules := tmp_path / "rules.toml").write_text("[TRAVEL]\nterms = ['flew']")
    pipeline(tiny_model, rules=str(rules)).to_disk(tmp_path / "pipeline")
    rules.unlink()
    assert named(spacy.load(tmp_path / "pipeline")(TEXT).ents) == [ENTITIES[0], ("flew", "TRAVEL"), ENTITIES[1]]


def test_a_span_widens_to_spacys_tokens(tiny_model):
    nlp = pipeline(tiny_model)
    doc = nlp(Doc(nlp.vocab, ["In", "Lisbon, Mira", "met", "Tomas."]))
    assert named(doc.spans["segcrf"]) == [("Lisbon, Mira", "LOC"), ("Lisbon, Mira", "PER"), ("Tomas.", "PER")]
    assert [entity.text for entity in doc.ents] == ["Lisbon, Mira", "Tomas."]


def test_but_never_into_markup(tiny_model):
    text = "<p><b>Mira Voss</b> flew to <i>Lisbon</i>.</p><ul><li>Jonas Ekdal</li><li>Ada Okafor</li></ul>"
    doc = pipeline(tiny_model)(text)
    assert doc.text == text
    assert [entity.text for entity in doc.ents] == ["Mira Voss", "Lisbon", "Jonas Ekdal", "Ada Okafor"]


def test_of_overlapping_spans_the_likeliest_is_the_entity(tiny_model, monkeypatch):
    nlp = pipeline(tiny_model, threshold=0.2, spans_key="sc")
    found = [segcrf.Span(0, 4, "LOC", "Tarn", (0, 1), 0.7), segcrf.Span(0, 9, "ORG", "Tarn Bank", (0, 2), 0.2)]
    monkeypatch.setattr(nlp.get_pipe("segcrf").tagger, "tag", lambda text, threshold: {0.2: found}[threshold])
    doc = nlp("Tarn Bank")
    assert named(doc.spans["sc"]) == [("Tarn", "LOC"), ("Tarn Bank", "ORG")]
    assert named(doc.ents) == [("Tarn", "LOC")]


@pytest.mark.parametrize(
    ("threshold", "outer", "entity"), [(None, 0.4, "Tarn Bank"), (0.2, 0.6, "Tarn Bank"), (0.2, 0.4, "Tarn")]
)
def test_of_nested_spans_the_outermost_is_the_entity_unless_it_is_unlikely(
    tiny_model, monkeypatch, threshold, outer, entity
):
    nlp = pipeline(tiny_model, threshold=threshold)
    runtime = runtime_of(tagger := nlp.get_pipe("segcrf").tagger)
    runtime.lattice = replace(runtime.lattice, nested=True)
    found = [segcrf.Span(0, 9, "ORG", "Tarn Bank", (0, 2), outer), segcrf.Span(0, 4, "LOC", "Tarn", (0, 1), 0.9)]
    monkeypatch.setattr(tagger, "tag", lambda text, threshold: found)
    doc = nlp("Tarn Bank")
    assert named(doc.spans["segcrf"]) == [("Tarn Bank", "ORG"), ("Tarn", "LOC")]
    assert [each.text for each in doc.ents] == [entity]


@pytest.mark.parametrize(("overwrite", "first"), [(False, ("Voss", "BRAND")), (True, ("Mira Voss", "PER"))])
def test_earlier_entities_win_unless_overwritten(tiny_model, overwrite, first):
    nlp = pipeline(tiny_model, overwrite_ents=overwrite)
    patterns = [{"label": "BRAND", "pattern": "Voss"}, {"label": "ACT", "pattern": "flew"}]
    nlp.add_pipe("entity_ruler", first=True).add_patterns(patterns)
    doc = nlp(TEXT)
    assert named(doc.ents) == [first, ("flew", "ACT"), ("Lisbon", "LOC")]
    assert named(doc.spans["segcrf"]) == ENTITIES


def test_spacy_scores_the_entities(tiny_model):
    nlp = pipeline(tiny_model)
    scores = nlp.evaluate([Example.from_dict(nlp.make_doc(TEXT), {"entities": [(2, 11, "PER")]})])
    assert (scores["ents_p"], scores["ents_r"]) == (0.5, 1)


def test_a_saved_pipeline_needs_neither_the_model_file_nor_an_import(tiny_model, tmp_path):
    model = shutil.copy(tiny_model, tmp_path / "gone.segcrf")
    pipeline(model).to_disk(tmp_path / "pipeline")
    model.unlink()
    script = f"import spacy; print([(e.text, e.label_) for e in spacy.load('pipeline')({TEXT!a}).ents])"
    run = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True)
    assert run.stdout == f"{ENTITIES}\n", run.stderr


def test_pipelines_and_docs_survive_bytes_and_pickle(tiny_model):
    nlp = pipeline(tiny_model)
    for copy in (pipeline("absent.segcrf").from_bytes(nlp.to_bytes()), pickle.loads(pickle.dumps(nlp))):
        doc = copy(TEXT)
        (stored,) = DocBin().from_bytes(DocBin(docs=[doc]).to_bytes()).get_docs(nlp.vocab)
        assert named(stored.spans["segcrf"]) == ENTITIES
        assert list(stored.spans["segcrf"].attrs["scores"]) == doc.spans["segcrf"].attrs["scores"]


def test_a_missing_model_is_named():
    with pytest.raises(SegcrfError, match=r"absent\.segcrf"):
        pipeline("absent.segcrf")(TEXT)
