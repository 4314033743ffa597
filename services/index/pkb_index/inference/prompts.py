"""Selects the prompts of an embedding model."""

import re

from pkb.common.settings import Settings
from pkb_index.inference.backends.protocol import Prompts

# The value of a prefix setting that means an empty prefix. An empty setting counts as unset.
_NO_PREFIX = "none"
_INSTRUCTION = (
    "Instruct: Given a web search query, retrieve relevant passages that answer the query"
)
# By name, for the models whose files lack their prompts, and for a server, which has no files.
_DEFAULT_PROMPTS = {
    r"(?<![a-z0-9])e5[-_][\w-]*instruct": Prompts(f"{_INSTRUCTION}\nQuery: "),
    r"(?<![a-z0-9])e5[-_](small|base|large)": Prompts("query: ", "passage: "),
    r"qwen3[-_]embedding": Prompts(f"{_INSTRUCTION}\nQuery:"),
    r"nomic-embed-text": Prompts("search_query: ", "search_document: "),
}


def select_prompts(model_prompts: Prompts, settings: Settings) -> Prompts:
    """Prefer the settings, then `model_prompts`, then the defaults for the model's name."""
    prompts = model_prompts
    if prompts == Prompts():
        name = settings.embedding_model.lower()
        prompts = next((v for k, v in _DEFAULT_PROMPTS.items() if re.search(k, name)), prompts)
    return Prompts(
        _override_prompt(prompts.query, settings.embedding_query_prefix),
        _override_prompt(prompts.document, settings.embedding_document_prefix),
    )


def _override_prompt(prompt: str, prefix: str | None) -> str:
    return prompt if prefix is None else "" if prefix.lower() == _NO_PREFIX else prefix
