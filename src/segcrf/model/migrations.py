"""Bringing the manifest of an earlier format up to date. A step describes a past release, so it never changes."""

from typing import Any, TypeAlias

Manifest: TypeAlias = dict[str, Any]


def migrate(manifest: Manifest) -> Manifest:
    """Return the manifest in the newest format, without its `format_version`."""
    if manifest.pop("format_version") == 1:
        manifest["members"] = list(map(_member_from_format_1, manifest["members"]))
        manifest["tokenizer"] = _tokenizer_from_format_1(manifest["tokenizer"])
    return manifest


def _tokenizer_from_format_1(tokenizer: Manifest) -> Manifest:
    """One that had learnt any abbreviation knew only those of its corpus. It gains some that seldom end a sentence."""
    known = set(tokenizer.get("abbreviations", ()))
    if known <= {"Mr", "Mrs", "Ms", "Dr", "Prof", "St"}:
        return tokenizer
    usual = "Assn Ave Bros Capt Col Dept Ft Gen Gov Intl Jr Lt Mfg Mt Rep Rev Sen Sgt Sr Univ"
    return tokenizer | {"abbreviations": [*tokenizer["abbreviations"], *sorted(set(usual.split()) - known)][:300]}


def _member_from_format_1(member: Manifest) -> Manifest:
    """Format 1 had only the training settings, from which tagging worked out the rest, and always had a graph."""
    config = member["config"]
    embedder, encoder = config["embedder"], config["encoder"]
    kind, engine = encoder["kind"], {"name": "graph", "onnx": member["graph"], "weights": member["graph_weights"]}
    if kind in ("convolutional", "window", "none"):
        engine = {
            "name": "compiled",
            "towers": config["towers"],
            "width": embedder["width"],
            "radius": 0 if kind == "none" else encoder["radius"],
            "dilations": {"window": [1], "none": []}.get(kind, encoder["dilations"]),
            "window_width": encoder["width"] if kind == "window" else None,
            "feature_width": embedder["feature_width"] if embedder["kind"] == "concatenate" else None,
        }
    name = encoder["name"] if kind == "transformer" else kind
    return {
        "signature": _signature_from_format_1(config["features"], encoder, config["head"]),
        "engine": engine,
        **{key: member[key] for key in ("weights", "tables", "featurizer_version", "feature_names")},
        "recipe": {"settings": config, "encoder": name, "summary": member["summary"]},
    }


def _signature_from_format_1(features: Manifest, encoder: Manifest, head: Manifest) -> Manifest:
    kind, pyramid = encoder["kind"], head["kind"] == "pyramid"
    length, window = (head["max_length"], head["window"]) if pyramid else (1, 0)
    dilations = {"window": [1], "convolutional": encoder["dilations"]}.get(kind, [])
    reaches = [*(encoder["radius"] * dilation for dilation in dilations), window]
    unlimited = {"bilstm": 64, "transformer": 32}.get(kind, 0)
    inputs = {
        "context": encoder["document_context"],
        "segments": pyramid,
        "steps": kind == "bilstm",
        "subwords": kind == "transformer",
    }
    return {
        "features": {
            name: features[name] for name in ("identity", "pairs", "shape", "prefixes", "suffixes", "gazetteer_flags")
        },
        "inputs": [name for name, wanted in inputs.items() if wanted],
        "reach": {"gap": max(1, *reaches), "overlap": sum(reaches) + length + unlimited},
        "lattice": {
            "head": head["kind"],
            "segment_length": length,
            "long_spans": head["long_spans"],
            "varying_transitions": head["kind"] == "full-rank",
            "nodes": pyramid,
        },
    }
