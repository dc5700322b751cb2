"""Fetching models from the Hugging Face hub, or from a folder."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch
from torch import Tensor

from segcrf.errors import SegcrfError
from segcrf.extras import require
from segcrf.features.subword_vectors import SubwordVectors
from segcrf.features.subwords import SpecialSubwords, Subwords

# An ONNX graph with its weights holds 2 GB at most.
MAX_PARAMETERS = 500_000_000
_LONGEST_WINDOW = 512


def load_subwords(name: str) -> Subwords:
    """Fetch an encoder's tokeniser and architecture, and check that a model file can hold it."""
    with _loading(name) as transformers:
        config, tokenizer = transformers.AutoConfig.from_pretrained(name), _tokenizer(transformers, name)
        with torch.device("meta"):
            parameters = transformers.AutoModel.from_config(config).num_parameters()
    if config.is_encoder_decoder:
        raise SegcrfError(f"{name} has a decoder too. Choose an encoder, such as FacebookAI/roberta-base.")
    if parameters > MAX_PARAMETERS:
        raise SegcrfError(f"{name} has {parameters:,} parameters, and a model file holds {MAX_PARAMETERS:,}.")
    probe = tokenizer("a", return_special_tokens_mask=True)
    ordinary = [place for place, special in enumerate(probe["special_tokens_mask"]) if not special]
    special = SpecialSubwords(
        opening=probe["input_ids"][: ordinary[0]],
        closing=probe["input_ids"][ordinary[-1] + 1 :],
        padding=tokenizer.pad_token_id or 0,
        unknown=tokenizer.unk_token_id or 0,
        # RoBERTa's first two positions are not for text.
        positions=min(_LONGEST_WINDOW, getattr(config, "max_position_embeddings", 1 << 30) - 2),
    )
    architecture = json.dumps(json.loads(config.to_json_string()) | {"model_type": config.model_type})
    return Subwords.build(tokenizer.backend_tokenizer.to_str(), architecture, special)


def load_weights(name: str) -> dict[str, Tensor]:
    with _loading(name) as transformers:
        weights: dict[str, Tensor] = transformers.AutoModel.from_pretrained(name).state_dict()
    return weights


def load_subword_vectors(name: str, deviation: float) -> SubwordVectors:
    """Fetch a model's table of subword embeddings, without its layers."""
    with _loading(name) as transformers:
        tokenizer = _tokenizer(transformers, name)
        table = transformers.AutoModel.from_pretrained(name).get_input_embeddings().weight.detach().float().numpy()
    backend = tokenizer.backend_tokenizer
    lower, upper = (backend.encode(letter, add_special_tokens=False).ids for letter in "aA")
    numbers = sorted(set(range(min(len(table), len(tokenizer)))) - set(tokenizer.all_special_ids))
    # Each tokeniser has its own mark for the start of a word. Decoded after another piece, that is always a space.
    pieces = [text.lstrip()[1:] for text in backend.decode_batch([[*lower, number] for number in numbers])]
    return SubwordVectors.build(pieces, table[numbers], cased=lower != upper, deviation=deviation)


def _tokenizer(transformers: Any, name: str) -> Any:
    tokenizer = transformers.AutoTokenizer.from_pretrained(name)
    if not tokenizer.is_fast:
        raise SegcrfError(f"{name} has no tokenizer.json, which tagging needs. Choose another model.")
    return tokenizer


@contextmanager
def _loading(name: str) -> Iterator[Any]:
    """Yield `transformers`, without its report on the pretraining heads that go unused."""
    transformers = require("transformers", "transformer")
    verbosity = transformers.logging.get_verbosity()
    transformers.logging.set_verbosity_error()
    try:
        yield transformers
    except SegcrfError:
        raise
    except (OSError, ValueError) as error:
        cause = str(error).strip().splitlines()[0]
        raise SegcrfError(f"Cannot load {name} as a Hugging Face model's name or folder: {cause}") from error
    finally:
        transformers.logging.set_verbosity(verbosity)
