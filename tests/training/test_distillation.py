from contextlib import suppress

import pandas as pd
import pytest

import segcrf
from segcrf import Document, SegcrfError
from segcrf.corpus.texts import read_texts
from segcrf.document import Tokenizer
from segcrf.formats import Reading
from segcrf.tagging import runtime_of
from segcrf.training.checkpoint import Checkpoint
from segcrf.training.teachers.model import ModelTeacher
from tests.corpora import marked, people_and_places, write_columns
from tests.training.runs import raising_after_epoch, same_weights

FEW = [marked("[PER Mira] ran"), marked("Visit [LOC Tarn]")] * 10
TEXTS, TEST = people_and_places(60, seed=1), people_and_places(40, seed=3)
QUICK = {"dev": "none", "preset": "fast", "base": "none", "epochs": 6}


def f1(tagger, documents=TEST):
    return segcrf.evaluate(documents, tagger.tag_many(documents)).f1


def read_documents(path):
    plains = (each.cut(Tokenizer(), keep_spans=False).plain for each in read_texts(path, Reading()).documents)
    return [Document(plain.tokens, sentence_starts=plain.sentence_starts) for plain in plains]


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


@pytest.mark.parametrize("base", ["none", "english"])
def test_a_teachers_spans_alone_settle_the_longest_segment(tiny_model, base, tmp_path):
    (tmp_path / "places").write_text("Lisbon")
    options = QUICK | {"preset": "grsemi-crf", "base": base, "epochs": 1, "gazetteers": {"places": tmp_path / "places"}}
    student = segcrf.train(teacher=tiny_model, unlabelled=TEXTS, **options)
    taught = (span.token_span for spans in segcrf.load(tiny_model).tag_many(TEXTS) for span in spans)
    assert runtime_of(student).settings["head"]["max_length"] == max(end - start for start, end in taught) > 1


def test_a_line_is_a_sentence_and_a_blank_line_ends_a_document(tmp_path):
    (tmp_path / "text").write_bytes(b"\xef\xbb\xbfMira ran.\r\nShe fell\r\n \r\n\r\nTarn, froze")
    assert read_documents(tmp_path / "text") == [
        Document(["Mira", "ran", ".", "She", "fell"], sentence_starts=[0, 3]),
        Document(["Tarn", ",", "froze"]),
    ]


@pytest.mark.parametrize(
    "text",
    ["Mira NNP B-PER\nran VBD O\n. . O\n", '{"id": 0, "text": "Mira ran."}\n', 'id,text\n0,"Mira ran."\n'],
)
def test_tags_and_field_names_are_not_taken_for_words(cli, tmp_path, text):
    (tmp_path / "text").write_text(text)
    assert read_documents(tmp_path / "text") == [Document(["Mira", "ran", "."])]
    cli("clusters", tmp_path / "text", "-o", tmp_path / "paths", "--tokenizer", "words")
    assert sorted((tmp_path / "paths").read_text().split()[1::3]) == [".", "Mira", "ran"]


def test_only_the_texts_of_a_brat_folder_are_read(tmp_path):
    (tmp_path / "story.txt").write_text("Mira ran\n")
    (tmp_path / "story.ann").write_text("T1\tPER 0 4\tMira\n")
    assert read_documents(tmp_path) == [Document(["Mira", "ran"])]


def test_a_teacher_needs_no_labelled_data_and_its_text_may_be_several_files(cli, tiny_model, tmp_path):
    files = [tmp_path / name for name in ("a.txt", "b.txt")]
    for file, part in zip(files, (TEXTS[:30], TEXTS[30:]), strict=True):
        file.write_text("\n".join(each.text for each in part))
    options = "--preset", "fast", "--base", "none", "--epochs", 8, "-o", tmp_path / "model"
    status, _, messages = cli("train", "--teacher", tiny_model, "--unlabelled", *files, *options)
    assert status == 0
    assert "only how well the model agrees with its teacher" in messages
    assert runtime_of(student := segcrf.load(tmp_path / "model")).describe()["dev_f1"] is None
    assert runtime_of(student).describe()["tokens"] == sum(map(len, TEXTS))
    assert f1(student) > 85


def test_dev_data_scores_a_student_that_has_no_other_labels(tiny_model):
    student = segcrf.train(teacher=tiny_model, unlabelled=TEXTS, **QUICK | {"dev": TEST})
    assert runtime_of(student).describe()["dev_f1"] == pytest.approx(f1(student))


def test_the_labels_of_unlabelled_text_are_ignored_and_that_is_said(tiny_model, tmp_path, caplog):
    wrong = [Document(each.tokens, [(0, 1, "ODD")]) for each in TEXTS]
    for unlabelled in wrong, write_columns(tmp_path / "text.conll", wrong), [{"text": each.text} for each in TEXTS]:
        assert segcrf.train(teacher=tiny_model, unlabelled=unlabelled, **QUICK | {"epochs": 1}).labels == ["LOC", "PER"]
    assert "text.conll are ignored" in caplog.text


def test_a_column_holds_texts_and_a_list_of_strings_holds_paths():
    frame = pd.DataFrame({"text": ["Mira ran", None, "", "Tarn froze"]})
    for source in frame, frame["text"]:
        assert [each.text for each in read_texts(source, Reading()).documents] == ["Mira ran", "Tarn froze"]
    with pytest.raises(SegcrfError, match="If that is a text, give it as"):
        read_texts(["Mira ran. " * 500], Reading())


def test_a_label_that_the_teacher_lacks_is_named(tiny_model, caplog):
    segcrf.train(teacher=tiny_model, unlabelled=TEXTS, map={"PERS": "P"}, labels="PER,LOCA", **QUICK | {"epochs": 1})
    assert "no label 'PERS', of --map. Did you mean 'PER'" in caplog.text
    assert "no label 'LOCA', of --labels. Did you mean 'LOC'" in caplog.text


def test_a_corpus_that_follows_the_unlabelled_text_is_not_taken_for_more_of_it(cli, tiny_model, tmp_path):
    (tmp_path / "text").write_text("Mira ran")
    files = tmp_path / "text", write_columns(tmp_path / "gold", FEW)
    status, _, message = cli("train", "--teacher", tiny_model, "--unlabelled", *files, "-o", tmp_path / "model")
    assert (status, "gold has labels, unlike other files" in message) == (2, True)


def test_a_teachers_labels_are_renamed_and_chosen(tiny_model):
    options = QUICK | {"teacher": tiny_model, "unlabelled": TEXTS, "map": {"PER": "NAME"}}
    assert segcrf.train(**options).labels == ["LOC", "NAME"]
    student = segcrf.train(labels="NAME", **options)
    assert [span[2:4] for span in student.tag("Mira Voss flew to Lisbon .")] == [("NAME", "Mira Voss")]


def test_labelled_data_decides_the_labels_and_may_have_some_that_the_teacher_lacks(tiny_model):
    own = [marked("[PER Mira] took [DRUG aspirin]"), marked("[DRUG aspirin] helps"), marked("[PER Voss] ran")] * 10
    student = segcrf.train(own, teacher=tiny_model, unlabelled=TEXTS, **QUICK)
    assert set(student.labels) == {"PER", "DRUG"}
    assert [span.label for span in student.tag("Jonas Ekdal took aspirin")] == ["PER", "DRUG"]


def test_a_teacher_may_cut_text_otherwise_than_its_student(tiny_model):
    texts = [Document.from_text(each.text) for each in TEXTS]
    student = segcrf.train(teacher=tiny_model, unlabelled=texts, tokenizer="chars", **QUICK | {"epochs": 20})
    assert [span[2:5] for span in student.tag("Visit Kyoto")] == [("LOC", "Kyoto", (5, 10))]


def test_a_teacher_that_cannot_help_is_refused(cli, tiny_model, tmp_path, caplog):
    (tmp_path / "text").write_text("it rained\n")
    options = QUICK | {"teacher": tiny_model, "unlabelled": tmp_path / "text"}
    assert "nothing to learn from" in cli("train", "-o", tmp_path / "model").err
    with pytest.raises(SegcrfError, match="give both"):
        segcrf.train(FEW, teacher=tiny_model)
    with pytest.raises(SegcrfError, match="Rename them with --map"):
        segcrf.train([marked("[ORG Apex] fell")], **options)
    with pytest.raises(SegcrfError, match="found no span"):
        segcrf.train(**options)
    with pytest.raises(SegcrfError, match="Cannot read the model"):
        segcrf.train(**options | {"teacher": tmp_path / "missing.segcrf"})
    assert same_weights(segcrf.train(FEW, **options), segcrf.train(FEW, **QUICK))
    assert "found nothing, so it is left out" in caplog.text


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


@pytest.mark.parametrize("epoch", [2, 37], ids=["in the teacher's text", "in the labelled data"])
def test_a_resumed_student_is_the_same_and_asks_its_teacher_nothing_twice(
    tiny_model, tmp_path, monkeypatch, caplog, epoch
):
    options = QUICK | {"teacher": tiny_model, "unlabelled": TEXTS[:20], "threads": 1, "epochs": 38}
    expected, asked, mark = segcrf.train(FEW, **options), [], ModelTeacher.mark

    def tiring(teacher, documents):
        for document, marks in zip(documents, mark(teacher, documents), strict=True):
            asked.append(document)
            yield marks
            if len(asked) == 7:
                raise KeyboardInterrupt

    monkeypatch.setattr(ModelTeacher, "mark", tiring)
    options["output"] = tmp_path / "model"
    with pytest.raises(KeyboardInterrupt):
        segcrf.train(FEW, **options)
    assert "before there was a model. To go on, repeat the command with --resume" in caplog.text
    with raising_after_epoch(caplog, epoch, KeyboardInterrupt), suppress(KeyboardInterrupt):
        segcrf.train(FEW, resume=True, **options)
    assert (tmp_path / "model").exists() == (epoch > 2)  # A model that has not seen the labelled data is not kept.
    assert same_weights(segcrf.train(FEW, resume=True, **options), expected)
    assert [each.text for each in asked] == [each.text for each in TEXTS[:20]]
    assert [path.name for path in tmp_path.iterdir()] == ["model"]


def test_a_teachers_text_stands_behind_a_model_as_a_fiftieth_of_as_much_labelled_data(tiny_model):
    def evidence(tagger):
        return runtime_of(tagger).engines[0].featurizer.features.counts.sum()

    options = {"dev": "none", "epochs": 1, "init": tiny_model}
    earlier = evidence(segcrf.load(tiny_model))
    taught, labelled = segcrf.train(teacher=tiny_model, unlabelled=TEXTS, **options), segcrf.train(TEXTS, **options)
    assert evidence(taught) - earlier == round((evidence(labelled) - earlier) / 50) > 0
