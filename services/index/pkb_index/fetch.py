"""The subprocess of `pkb fetch`: downloads and compiles the models for offline use.

With `--check` it only reports whether they are available.
"""

import sys
from pathlib import Path

from pkb.common.settings import GIB, Settings, load_settings
from pkb.common.subprocesses import exit_with_parent
from pkb.errors import PkbError
from pkb_index.inference import model_files
from pkb_index.inference.backends.remote.client import EmbeddingClient, RequestError
from pkb_index.inference.backends.remote.encoder import create_settings_error, request_probe_vector
from pkb_index.inference.compiled_cache import is_compiled
from pkb_index.inference.runtime import load_compiled_encoder, load_compiled_scorer, print_progress
from pkb_index.scoring_servicer import ANSWER_MODELS

# A larger model is meant for a GPU. Compiling it for the CPU takes many times its size in memory.
_MAX_CPU_MODEL_BYTES = 3 * GIB


def fetch_models(settings: Settings) -> None:
    if not settings.embedding_url:
        if _should_compile(model_files.resolve_model_directory(settings.embedding_model), settings):
            load_compiled_encoder(settings, print_progress)
        print(f"The embedding model is ready: {settings.embedding_model}")
    if settings.reranker_model:
        _fetch_cross_encoder(settings.reranker_model, settings)
        print(f"The reranker is ready: {settings.reranker_model}")
    for model in ANSWER_MODELS.values():
        try:
            _fetch_cross_encoder(model, settings)
            print(f"The cross-encoder for answers is ready: {model}")
        except PkbError as error:  # The server runs without it.
            print_progress(f"Answers will be degraded. {error.message}")


def _fetch_cross_encoder(model: str, settings: Settings) -> None:
    print_progress(f"Preparing {model}. The first time takes a minute.")
    if _should_compile(model_files.resolve_cross_encoder_directory(model), settings):
        load_compiled_scorer(model, settings)


def _should_compile(directory: Path, settings: Settings) -> bool:
    """With `auto`, the target node may or may not have a GPU, whatever this one has."""
    if settings.embedding_runtime != "auto":
        return settings.embedding_runtime == "openvino"
    names = model_files.list_model_files(directory)
    return sum((directory / name).stat().st_size for name in names) <= _MAX_CPU_MODEL_BYTES


def check_models(settings: Settings) -> bool:
    model = None if settings.embedding_url else settings.embedding_model
    missing = [
        name
        for name, is_reranker in ((model, False), (settings.reranker_model, True))
        if name and not model_files.find_model_directory(name, is_reranker=is_reranker)
    ]
    if missing:
        print(
            f"Not on this machine: {', '.join(missing)}. Run `pkb fetch` where there is a network."
        )
        return False
    if model is None:
        try:
            request_probe_vector(EmbeddingClient(settings))
        except RequestError as error:
            print(create_settings_error(str(error)).message)
            return False
        print(f"The embedding server responds for {settings.embedding_model}.")
    elif is_compiled(model, settings.cache) or not _should_compile(
        model_files.resolve_model_directory(model), settings
    ):
        print(f"{model} is ready, and needs no network.")
    else:
        print(f"{model} is here. The next start compiles it, or `pkb fetch` does.")
    for name in ANSWER_MODELS.values():
        if not model_files.find_model_directory(name, is_reranker=True):
            print(f"Answers are degraded until `pkb fetch`, or the server, downloads {name}.")
    return True


if __name__ == "__main__":
    try:
        if sys.argv[1:] == ["--check"]:
            sys.exit(not check_models(load_settings()))
        exit_with_parent()
        fetch_models(load_settings())
    except PkbError as error:
        sys.exit(error.message)
