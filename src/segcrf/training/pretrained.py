"""Fetching models from the Hugging Face hub, or from a folder."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from pickle import UnpicklingError
from typing import Any

import numpy as np
import torch
from safetensors import SafetensorError
from torch import Tensor

from segcrf.errors import SegcrfError
from segcrf.features.knowledge.subword_vectors import SubwordVectors
from segcrf.features.subwords import Subwords
from segcrf.support.extras import require

# An ONNX graph with its weights holds 2 GB at most.
MAX_PARAMETERS = 500_000_000
_LONGEST_WINDOW = 512
# Without its files, a tokeniser still loads, with its special subwords and at most a mark or two.
_FEWEST_SUBWORDS = 10


def load_subwords(name: str) -> Subwords:
    """Fetch an encoder's tokeniser and architecture, and check that a model file can hold it."""
    with _loading(name) as transformers:
        config, tokenizer = transformers.AutoConfig.from_pretrained(name), _tokenizer(transformers, name)
        with torch.device("meta"):
            outline = transformers.AutoModel.from_config(config)
    if config.is_encoder_decoder:
        raise SegcrfError(f"{name} has a decoder too. Choose an encoder, such as FacebookAI/roberta-base.")
    if (parameters := outline.num_parameters()) > MAX_PARAMETERS:
        raise SegcrfError(f"{name} has {parameters:,} parameters, and a model file holds {MAX_PARAMETERS:,}.")
    if max(_ordinary_subwords(tokenizer)) >= len(outline.get_input_embeddings().weight):
        raise SegcrfError(f"{name} has subwords with no embedding. Save it again after `resize_token_embeddings`.")
    probe = tokenizer("a", return_special_tokens_mask=True)
    ordinary = [place for place, special in enumerate(probe["special_tokens_mask"]) if not special]
    # RoBERTa's first two positions are not for text.
    positions = min(_LONGEST_WINDOW, getattr(config, "max_position_embeddings", 1 << 30) - 2)
    architecture = json.dumps(json.loads(config.to_json_string()) | {"model_type": config.model_type})
    return Subwords(
        {
            "tokenizer": np.frombuffer(tokenizer.backend_tokenizer.to_str().encode(), np.uint8),
            "architecture": np.frombuffer(architecture.encode(), np.uint8),
            "opening": np.array(probe["input_ids"][: ordinary[0]], np.int64),
            "closing": np.array(probe["input_ids"][ordinary[-1] + 1 :], np.int64),
            "numbers": np.array([tokenizer.pad_token_id or 0, tokenizer.unk_token_id or 0, positions], np.int64),
        }
    )


def load_weights(name: str) -> dict[str, Tensor]:
    with _loading(name) as transformers:
        model, report = transformers.AutoModel.from_pretrained(name, output_loading_info=True)
    # Many checkpoints leave the pooler out, and its output is never read.
    _refuse_missing(name, [key for key in report["missing_keys"] if "pooler" not in key])
    weights: dict[str, Tensor] = model.state_dict()
    return weights


def load_subword_vectors(name: str, deviation: float) -> SubwordVectors:
    """Fetch a model's table of subword embeddings, without its layers."""
    with _loading(name) as transformers:
        tokenizer = _tokenizer(transformers, name)
        model, report = transformers.AutoModel.from_pretrained(name, output_loading_info=True)
    weight = model.get_input_embeddings().weight
    _refuse_missing(
        name, [key for key, each in model.named_parameters() if each is weight and key in report["missing_keys"]]
    )
    table = weight.detach().float().numpy()
    backend = tokenizer.backend_tokenizer
    lower, upper = (backend.encode(letter, add_special_tokens=False).ids for letter in "aA")
    numbers = sorted(number for number in _ordinary_subwords(tokenizer) if number < len(table))
    # Each tokeniser has its own mark for the start of a word. Decoded after another piece, that is always a space.
    pieces = [text.lstrip()[1:] for text in backend.decode_batch([[*lower, number] for number in numbers])]
    return SubwordVectors.build(pieces, table[numbers], cased=lower != upper, deviation=deviation)


def _tokenizer(transformers: Any, name: str) -> Any:
    tokenizer = transformers.AutoTokenizer.from_pretrained(name)
    if not tokenizer.is_fast:
        raise SegcrfError(f"{name} has no tokenizer.json, which tagging needs. Choose another model.")
    if len(_ordinary_subwords(tokenizer)) < _FEWEST_SUBWORDS:
        raise SegcrfError(f"{name} has no tokeniser files. Save the tokeniser there too, with its `save_pretrained`.")
    return tokenizer


def _ordinary_subwords(tokenizer: Any) -> set[int]:
    return set(range(len(tokenizer))) - set(tokenizer.all_special_ids)


def _refuse_missing(name: str, keys: list[str]) -> None:
    if keys:
        raise SegcrfError(
            f"{name} has no weights named {min(keys)}, which would be random. If the checkpoint is of a class that "
            "wraps the encoder, save the encoder alone."
        )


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
    except (SafetensorError, UnpicklingError) as error:
        raise SegcrfError(f"The weights of {name} are damaged, or are still Git LFS pointers.") from error
    except (OSError, ValueError, RuntimeError) as error:
        cause = str(error).strip().splitlines()[0]
        place = "folder" if Path(name).is_dir() else "name, and there is no such folder"
        raise SegcrfError(f"Cannot load {name} as a Hugging Face model's {place}: {cause}") from error
    finally:
        transformers.logging.set_verbosity(verbosity)
