"""The revision that a model's name means when it has no `@revision`."""

from dataclasses import dataclass


@dataclass(frozen=True)
class PinnedRevision:
    commit: str
    file_names: tuple[str, ...]
    # `model_files.compute_digest` of `file_names`. A mirror may serve them as another commit.
    digest: str


PINNED_REVISIONS = {
    "ibm-granite/granite-embedding-97m-multilingual-r2": PinnedRevision(
        commit="835ad14087e140460703cf0fae09f97d469d65c2",
        file_names=(
            "1_Pooling/config.json",
            "config.json",
            "config_sentence_transformers.json",
            "model.safetensors",
            "modules.json",
            "sentence_bert_config.json",
            "special_tokens_map.json",
            "tokenizer.json",
            "tokenizer_config.json",
        ),
        digest="a1b07a5fb8b4650e85a8088590cadf65e97091eff3804240c01d929207eb318f",
    ),
    "cross-encoder/mmarco-mMiniLMv2-L12-H384-v1": PinnedRevision(
        commit="1427fd652930e4ba29e8149678df786c240d8825",
        file_names=(
            "config.json",
            "model.safetensors",
            "sentencepiece.bpe.model",
            "special_tokens_map.json",
            "tokenizer.json",
            "tokenizer_config.json",
        ),
        digest="8480767bc83d2a1638287d44b53a5687655359a7a929b6bf5a250083e7dba378",
    ),
}
