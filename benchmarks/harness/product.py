"""Driving segcrf as a user does. The few calls that have no public form are at the end."""

import io
import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import redirect_stdout
from dataclasses import replace
from functools import cache
from hashlib import sha256
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import segcrf
from benchmarks.harness.data import Splits
from segcrf import Document, SegcrfError, Span, cli

MODEL_FLAG = {"model": {"type": Path, "help": "a model that needs no extra columns"}}

_INTERRUPTED = 130
# The order of a sum, and so its last bits, may depend on the size of the batch.
_TOLERANCE = 1e-4
# The order in which settings are hashed. Any other follows these, in the order of its section.
_LAYOUT = (
    *("preset", "tokenizer", "towers", "features", "embedder", "encoder", "head"),
    *("kind", "name", "width", "feature_width", "radius", "dilations", "document_context", "dropout"),
    *("max_length", "long_spans", "window", "gates", "boundaries"),
)


def command(*arguments: object) -> str:
    """Run `segcrf` in this process, and give what it prints."""
    output = io.TextIOWrapper(io.BytesIO(), encoding="utf-8", write_through=True)
    try:
        with redirect_stdout(output):
            cli.main(list(map(str, arguments)))
    except SystemExit as ending:
        if ending.code == _INTERRUPTED:
            raise KeyboardInterrupt from None
        if ending.code:
            raise SegcrfError(f"`segcrf {arguments[0]}` failed, as it says above.") from None
    return output.buffer.getvalue().decode()


def describe(model: Path) -> dict[str, Any]:
    return json.loads(command("inspect", model, "--json"))


def scores(model: Path, *arguments: object) -> dict[str, Any]:
    return json.loads(command("eval", model, *arguments, "--json"))


def train(*data: Any, threads: int = 1, **options: Any) -> "segcrf.Tagger":
    """As `segcrf.train`, but Ctrl-C stops the benchmark: the best model so far is no result."""
    tagger = segcrf.train(*data, threads=threads, **options)
    with TemporaryDirectory() as folder:
        tagger.save(model := Path(folder, "model.segcrf"))
        if describe(model)["stopped"] == "interrupted":
            raise KeyboardInterrupt
    return tagger


def f1(tagger: "segcrf.Tagger", documents: list[Document]) -> float:
    return segcrf.evaluate(documents, tagger.tag_many(documents)).f1


def tag_all(tagger: "segcrf.Tagger", texts: Iterable[str | Document]) -> None:
    """For timing. Keeping the results would charge the library for Python's cycle collector."""
    for _ in tagger.tag_many(texts):
        pass


def tokens_of(model: Path, texts: Sequence[str]) -> list[list[str]]:
    """Cut raw texts as the model does."""
    with TemporaryDirectory() as folder:
        (path := Path(folder, "texts.jsonl")).write_text("\n".join(json.dumps({"text": text}) for text in texts))
        return [json.loads(line)["tokens"] for line in io.StringIO(command("tag", model, path))]


def same_spans(found: Sequence[Mapping[str, Any]], expected: Sequence[Span]) -> bool:
    """Whether the spans of a JSON record are those that the library gives."""
    return len(found) == len(expected) and all(
        (each["start"], each["end"], each["label"], each["text"], tuple(each["token_span"])) == span[:5]
        and abs(each["probability"] - span.probability) < _TOLERANCE
        for each, span in zip(found, expected, strict=True)
    )


# These import segcrf's internals only when called, so that a benchmark without them also runs on an older release.


def in_floats(tagger: "segcrf.Tagger") -> "segcrf.Tagger | None":
    """Give a single model that multiplies in integers as it would be in float32."""
    from segcrf.tagging import runtime_of

    (member,) = (model := runtime_of(tagger).model).members
    if not getattr(member.engine, "ranges", None):
        return None
    return segcrf.Tagger(replace(model, members=(replace(member, engine=replace(member.engine, ranges=None)),)))


def preset_settings(preset: str, changes: Mapping[str, Any], with_base: bool = False) -> dict[str, Any]:
    """Give the settings that `inspect --config` would, for a model that is not yet trained."""
    from segcrf.training.config import load_preset

    return load_preset(preset, with_base).override(changes).model_dump(mode="json")


def preset_toml(preset: str, changes: Mapping[str, Any] | None = None) -> str:
    """Give every setting, even of parts not in use, in the one layout that the recorded fingerprints hash."""
    from segcrf.training.config import load_preset

    def lines(settings: Mapping[str, Any]) -> Iterator[str]:
        for name in sorted(settings, key=lambda name: _LAYOUT.index(name) if name in _LAYOUT else len(_LAYOUT)):
            if isinstance(value := settings[name], dict):
                yield from ["", f"[{name}]", *lines(value)]
            else:
                yield f"{name} = {json.dumps(value, ensure_ascii=False)}"

    return "\n".join(lines(load_preset(preset).override(changes or {}).every_setting())) + "\n"


def fingerprint(preset: str, *others: object) -> str:
    """Hash a preset's settings, and whatever else a run depends on. It cannot see a change of code or data."""
    return sha256("".join(map(str, [preset_toml(preset), *others])).encode()).hexdigest()[:8]


@cache
def base_fingerprint(preset: str) -> str:
    """Hash the shipped base of a preset, and the settings for starting from it. Most presets have none."""
    from segcrf.model.shipped import shipped_file
    from segcrf.training.config import has_own_base, load_preset

    if not has_own_base(preset):
        return ""
    settings = load_preset(preset, with_base=True).model_dump_json()
    return sha256(settings.encode() + shipped_file(preset).read_bytes()).hexdigest()


def with_dev(splits: Splits) -> Splits:
    """Where a corpus has no dev set, hold out the share that training would."""
    from segcrf.document import Tokenizer
    from segcrf.training.holding import hold_out

    return splits if splits.dev else Splits(*hold_out(splits.train, Tokenizer()), splits.test)


def calibration_error(gold: list[Document], found: Iterable[list[Span]]) -> float:
    from segcrf.evaluation.calibration import measure_calibration
    from segcrf.evaluation.counts import compare

    return measure_calibration(compare(gold, found)).error
