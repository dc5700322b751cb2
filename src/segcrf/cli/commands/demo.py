from importlib.resources import as_file, files

import segcrf

_TRAINING_SENTENCES = 200
_TEXT = "Mira Voss flew from Lisbon to Nairobi on Monday, to meet the Harbour Research Institute."


def command() -> None:
    """Tag raw text with the shipped tagger. Then train on a small bundled sample, and score held-out sentences."""
    print(f"The shipped tagger, english. The first run also compiles the kernels.\n\n{_TEXT}", flush=True)
    for span in segcrf.load("english").tag(_TEXT):
        print(f"  {span.start:3} {span.end:3}  {span.label}  {span.probability:.2f}  {span.text}")

    with as_file(files("segcrf") / "sample" / "sentences.conll") as path:
        sentences = list(segcrf.read(path))
    train, test = sentences[:_TRAINING_SENTENCES], sentences[_TRAINING_SENTENCES:]
    print(f"\nTraining a model of your own, on {len(train)} model-labelled sentences.", flush=True)
    tagger = segcrf.train(train, dev="none", preset="fast", threads=1)
    scores = segcrf.evaluate(test, tagger.tag_many(test))
    print(f"\nOn {len(test)} held-out sentences:")
    print(f"  precision {scores.precision:.1f}, recall {scores.recall:.1f}, F1 {scores.f1:.1f}")
    print("\nNext, with your own annotations: segcrf train FILE -o model.segcrf")
