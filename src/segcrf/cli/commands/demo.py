from importlib.resources import as_file, files

import segcrf

_HELD_OUT_SENTENCES = 150
_TEXT = "Tamsin Okoro flew from Lisbon to Nairobi on Monday, to meet the Harbour Research Institute."


def command() -> None:
    """Train on a small bundled sample, score held-out sentences, and tag raw text."""
    with as_file(files("segcrf") / "sample" / "sentences.conll") as path:
        sentences = list(segcrf.read(path))
    train, test = sentences[_HELD_OUT_SENTENCES:], sentences[:_HELD_OUT_SENTENCES]
    print(f"Training on {len(train)} model-labelled sentences. The first run also compiles the kernels.", flush=True)
    tagger = segcrf.train(train, dev="none", preset="fast", epochs=8, threads=1)

    scores = segcrf.evaluate(test, tagger.tag_many(test))
    print(f"\nOn {len(test)} held-out sentences:")
    print(f"  precision {scores.precision:.1f}, recall {scores.recall:.1f}, F1 {scores.f1:.1f}")

    print(f"\n{_TEXT}")
    for span in tagger.tag(_TEXT):
        print(f"  {span.start:3} {span.end:3}  {span.label}  {span.probability:.2f}  {span.text}")
    print("\nNext, with your own annotations: segcrf train FILE -o model.segcrf")
