"""Generates small sentence-transformers models with random weights."""

import torch
import transformers
from sentence_transformers import SentenceTransformer
from sentence_transformers.sentence_transformer import modules
from tokenizers import Tokenizer, models, pre_tokenizers, processors

from pkb_index.inference.calibration_texts import CALIBRATION_TEXTS

SIZES = {"hidden_size": 32, "num_attention_heads": 2, "intermediate_size": 64}
PROMPTS = {"query": "question: ", "document": "passage: "}


def save_tiny_transformer(directory, model_type, model_class=transformers.AutoModel, **options):
    torch.manual_seed(0)
    has_token_types = model_type == "bert"
    vocabulary = ["[PAD]", "[CLS]", "[UNK]", *sorted(set("".join(CALIBRATION_TEXTS)))]
    tokenizer = Tokenizer(
        models.BPE({c: n for n, c in enumerate(vocabulary)}, [], unk_token="[UNK]")
    )
    tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
    tokenizer.post_processor = processors.TemplateProcessing(
        "[CLS] $A", "[CLS] $A [CLS] $B:1", [("[CLS]", 1)]
    )
    fast_tokenizer = transformers.PreTrainedTokenizerFast(
        tokenizer_object=tokenizer,
        pad_token="[PAD]",
        model_max_length=100,
        model_input_names=["input_ids", "attention_mask", *["token_type_ids"] * has_token_types],
    )
    fast_tokenizer.save_pretrained(directory)
    special_token_ids = {f"{name}_token_id": 0 for name in ("pad", "bos", "eos", "cls", "sep")}
    config = transformers.AutoConfig.for_model(
        model_type,
        vocab_size=len(vocabulary),
        num_hidden_layers=3,
        max_position_embeddings=512,
        local_attention=16,
        **SIZES | special_token_ids | options,
    )
    transformer = model_class.from_config(config)
    with torch.no_grad():
        # The initial weights are too small for the vectors of different texts to differ much.
        for weights in transformer.parameters():
            weights += 0.15 * torch.randn_like(weights)
    transformer.save_pretrained(directory)


def save_tiny_model(directory, model_type, pooling, **options):
    save_tiny_transformer(directory / "parts", model_type, **options)
    model_modules = [modules.Transformer(str(directory / "parts")), modules.Pooling(32, pooling)]
    model = SentenceTransformer(modules=model_modules, prompts=PROMPTS, device="cpu")
    model.save(str(directory / "model"), create_model_card=False)
    return directory / "model", model
