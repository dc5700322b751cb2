import pytest
import torch

import segcrf
from segcrf import Document, SegcrfError, Span
from segcrf.corpus.unlabelled import read_documents
from segcrf.document import Tokenizer
from segcrf.tagging import runtime_of
from segcrf.training.checkpoint import Checkpoint
from segcrf.training.distillation import teach
from segcrf.training.teachers import open_teacher
from tests.corpora import marked, people_and_places, write_columns

FEW = [marked("[PER Mira] ran"), marked("Visit [LOC Tarn]")] * 10


def test_a_student_learns_the_spans_that_only_its_teacher_knew(cli, tiny_model, tmp_path):
    (tmp_path / "texts").mkdir()
    for seed in 1, 2:
        (tmp_path / "texts" / f"{seed}.txt").write_text("\n\n".join(each.text for each in people_and_places(30, seed)))
    shared = ["train", write_columns(tmp_path / "few", FEW), "--dev", "none", "--preset", "fast", "--epochs", 5]
    shared += "--base", "none"  # A base would know these names too.
    cli(*shared, "-o", tmp_path / "alone")
    cli(*shared, "-o", tmp_path / "taught", "--teacher", tiny_model, "--unlabelled", tmp_path / "texts")
    test = people_and_places(40, seed=3)
    alone, taught = (
        segcrf.evaluate(test, segcrf.load(tmp_path / name).tag_many(test)).f1 for name in ("alone", "taught")
    )
    assert alone < 60 < 85 < taught


def test_a_line_is_a_sentence_and_a_blank_line_ends_a_document(tmp_path):
    (tmp_path / "text").write_bytes(b"\xef\xbb\xbfMira ran.\r\nShe fell\r\n \r\n\r\nTarn, froze")
    assert read_documents(tmp_path / "text", Tokenizer()) == [
        Document(["Mira", "ran", ".", "She", "fell"], sentence_starts=[0, 3]),
        Document(["Tarn", ",", "froze"]),
    ]


@pytest.mark.parametrize(
    "text",
    ["Mira NNP B-PER\nran VBD O\n. . O\n", '{"id": 0, "text": "Mira ran."}\n', 'id,text\n0,"Mira ran."\n'],
)
def test_tags_and_field_names_are_not_taken_for_words(cli, tmp_path, text):
    (tmp_path / "text").write_text(text)
    assert read_documents(tmp_path / "text", Tokenizer()) == [Document(["Mira", "ran", "."])]
    cli("clusters", tmp_path / "text", "-o", tmp_path / "paths", "--tokenizer", "words")
    assert sorted((tmp_path / "paths").read_text().split()[1::3]) == [".", "Mira", "ran"]


def test_only_the_texts_of_a_brat_folder_are_read(tmp_path):
    (tmp_path / "story.txt").write_text("Mira ran\n")
    (tmp_path / "story.ann").write_text("T1\tPER 0 4\tMira\n")
    assert read_documents(tmp_path, Tokenizer()) == [Document(["Mira", "ran"])]


def test_a_student_does_not_stop_before_it_has_had_the_real_labels_alone(tiny_model, tmp_path, caplog):
    (tmp_path / "text").write_text("it rained\n")
    options = {"dev": FEW, "preset": "fast", "epochs": 30}
    assert runtime_of(segcrf.train(FEW, **options)).describe()["stopped"] == "no improvement"
    assert (
        runtime_of(segcrf.train(FEW, teacher=tiny_model, unlabelled=tmp_path / "text", **options)).describe()["epochs"]
        == 30
    )
    assert "teaches only what is not a span" in caplog.text


def test_what_the_teacher_doubts_or_cannot_label_is_unknown(unsure_tagger):
    teacher = unsure_tagger
    document = Document(["Mira", "Voss", "flew", "to", "Lisbon", ".", "Qux", "Harbour", "Ekdal", "Osk"], (), [0, 6])
    (example,) = teach(open_teacher(teacher, 1, torch.device("cpu")), [document], ["PER", "ORG", "LOC"], limit=100)
    doubtful = [span.token_span for span in teacher.tag(document, threshold=0.1) if span.probability < 0.8]
    sure = [[*span.token_span, {"PER": 0, "LOC": 2}[span.label]] for span in teacher.tag(document, threshold=0.8)]
    assert doubtful
    assert sure
    assert example.spans.tolist() == sure
    assert example.unknown[:, 1].all()
    assert example.unknown[:, 0].tolist() == [
        any(start <= token < end for start, end in doubtful) for token in range(10)
    ]


def test_what_a_teacher_that_is_not_exhaustive_leaves_unmarked_is_unknown():
    class Terms:
        labels, exhaustive_labels = ("PER", "LOC"), ("LOC",)

        def spans(self, documents, threshold):
            return ([Span(0, 4, "PER", "Mira", (0, 1))] for _ in documents)

    (example,) = teach(Terms(), [Document(["Mira", "met", "Voss"])], ["LOC", "PER"], limit=100)
    assert example.spans.tolist() == [[0, 1, 1]]
    assert example.unknown[1:].tolist() == [[False, True]] * 2


def test_a_teacher_that_cannot_help_is_refused(tiny_model, tmp_path):
    (tmp_path / "text").write_text("Mira ran\n")
    with pytest.raises(SegcrfError, match="give both"):
        segcrf.train(FEW, teacher=tiny_model)
    with pytest.raises(SegcrfError, match="none in common"):
        segcrf.train([marked("[ORG Apex] fell")], teacher=tiny_model, unlabelled=tmp_path / "text")
    with pytest.raises(SegcrfError, match="teacher's tokeniser is words and the student's is chars"):
        segcrf.train(FEW, tokenizer="chars", teacher=tiny_model, unlabelled=tmp_path / "text")


def test_a_teacher_that_needs_token_features_is_refused(tmp_path):
    (tmp_path / "text").write_text("Mira ran\n")
    documents = [Document(["Mira"], [(0, 1, "PER")], features=[{"pos": "NNP"}])]
    teacher = segcrf.train(documents, dev="none", preset="fast", epochs=1)
    with pytest.raises(SegcrfError, match=r"teacher needs token features \(pos\)"):
        segcrf.train(FEW, teacher=teacher, unlabelled=tmp_path / "text")


def test_a_student_resumes_only_under_the_same_teacher(tiny_model, unsure_tagger, tmp_path, monkeypatch):
    (tmp_path / "text").write_text("Mira ran\n")
    options = {"dev": "none", "preset": "fast", "epochs": 1, "unlabelled": tmp_path / "text", "output": tmp_path / "m"}
    monkeypatch.setattr(Checkpoint, "remove", lambda _: None)
    segcrf.train(FEW, teacher=tiny_model, **options)
    segcrf.train(FEW, teacher=tiny_model, resume=True, **options)
    with pytest.raises(SegcrfError, match="from a run with other data"):
        segcrf.train(FEW, teacher=unsure_tagger, resume=True, **options)
