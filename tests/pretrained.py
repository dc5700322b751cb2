"""Tiny random Hugging Face models, so that no test needs the network."""

import torch
import transformers
from tokenizers import Tokenizer, decoders, models, normalizers, pre_tokenizers, processors, trainers

from tests.corpora import people_and_places

SPECIAL = {"pad_token": "[PAD]", "unk_token": "[UNK]", "cls_token": "[CLS]", "sep_token": "[SEP]"}
QUICK = {"training": {"pretrained_learning_rate": 0.005, "learning_rate": 0.01}}


def build(folder, family, width=32, **settings):
    """Save a model with windows of 32 subwords: a WordPiece BERT, or a byte-level RoBERTa."""
    options = {"vocab_size": 120, "special_tokens": list(SPECIAL.values()), "show_progress": False}
    if family == "bert":
        tokenizer, trainer = Tokenizer(models.WordPiece(unk_token="[UNK]")), trainers.WordPieceTrainer(**options)
        tokenizer.normalizer = normalizers.BertNormalizer(lowercase=False)
        tokenizer.pre_tokenizer, tokenizer.decoder = pre_tokenizers.BertPreTokenizer(), decoders.WordPiece()
    else:
        tokenizer, trainer = Tokenizer(models.BPE()), trainers.BpeTrainer(**options)
        tokenizer.pre_tokenizer, tokenizer.decoder = pre_tokenizers.ByteLevel(), decoders.ByteLevel()
    tokenizer.train_from_iterator([*(document.text for document in people_and_places(40)), "a A"], trainer)
    tokenizer.post_processor = processors.TemplateProcessing("[CLS] $A [SEP]", None, [("[CLS]", 2), ("[SEP]", 3)])
    transformers.PreTrainedTokenizerFast(tokenizer_object=tokenizer, **SPECIAL).save_pretrained(folder)
    sizes = {"hidden_size": width, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": width}
    sizes |= {"d_head": width // 2, "d_inner": width} if family == "xlnet" else {"max_position_embeddings": 34}
    config = transformers.AutoConfig.for_model(family, vocab_size=120, pad_token_id=0, **sizes, **settings)
    torch.manual_seed(0)
    network = transformers.AutoModel.from_config(config)
    # Training leaves these alone, so they must tell subwords apart from the start, as pretrained ones do.
    torch.nn.init.normal_(network.get_input_embeddings().weight)
    network.save_pretrained(folder)
    return folder
