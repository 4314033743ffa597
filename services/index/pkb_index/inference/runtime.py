"""Selects the backend of the embedder and of the cross-encoders, and loads it."""

import ctypes
import importlib.metadata
import os
import sys
from collections.abc import Callable
from pathlib import Path

from pkb.common import filesystem
from pkb.common.settings import Settings
from pkb.errors import PkbError
from pkb_index.inference import model_files
from pkb_index.inference.backends.protocol import Encoder, Scorer
from pkb_index.inference.compiled_cache import ensure_compiled, ensure_cross_encoder_compiled
from pkb_index.inference.embedder import Embedder
from pkb_index.inference.prompts import select_prompts

ProgressCallback = Callable[[str], None]


def print_progress(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def load_embedder(settings: Settings, on_progress: ProgressCallback = print_progress) -> Embedder:
    """Load the configured model, reporting any download or compilation to `on_progress`."""
    encoder = _load_encoder(settings, on_progress)
    return Embedder(encoder, select_prompts(encoder.prompts, settings))


def _load_encoder(settings: Settings, on_progress: ProgressCallback) -> Encoder:
    if settings.embedding_url:
        from pkb_index.inference.backends.remote.encoder import load_remote_encoder

        return load_remote_encoder(settings, on_progress)
    model = settings.embedding_model

    def resolve_directory() -> Path:
        on_progress(f"Loading the embedding model, {model}.")
        return model_files.resolve_model_directory(model)

    def load_on_gpu() -> Encoder:
        directory = resolve_directory()
        from pkb_index.inference.backends.cuda.encoder import load_gpu_encoder

        return load_gpu_encoder(directory, on_progress)

    if encoder := _try_gpu(load_on_gpu, model, settings, on_progress):
        return encoder
    if _allows_openvino(settings) and (encoder := load_compiled_encoder(settings, on_progress)):
        return encoder
    directory = resolve_directory()
    from pkb_index.inference.backends.torch_encoder import TorchEncoder

    return TorchEncoder.load_on_cpu(directory)


def load_scorer(model: str, settings: Settings) -> Scorer:
    """Load the cross-encoder `model`. It may download and compile it."""

    def load_on_gpu() -> Scorer:
        directory = model_files.resolve_cross_encoder_directory(model)
        from pkb_index.inference.backends.cuda.scorer import load_gpu_scorer

        return load_gpu_scorer(directory)

    if scorer := _try_gpu(load_on_gpu, model, settings, print_progress):
        return scorer
    if _allows_openvino(settings) and (scorer := load_compiled_scorer(model, settings)):
        return scorer
    directory = model_files.resolve_cross_encoder_directory(model)
    from pkb_index.inference.backends.torch_scorer import TorchScorer

    return TorchScorer(directory, "cpu")


def load_compiled_encoder(settings: Settings, on_progress: ProgressCallback) -> Encoder | None:
    directory = ensure_compiled(settings.embedding_model, settings.cache, on_progress)
    from pkb_index.inference.backends.openvino_encoder import load_validated_encoder

    try:
        return load_validated_encoder(directory)
    except Exception:  # Clusters purge old cache files individually.
        on_progress("The compiled model in the cache is corrupt, and will be recompiled.")
        filesystem.remove_path(directory)
        return load_validated_encoder(
            ensure_compiled(settings.embedding_model, settings.cache, on_progress)
        )


def load_compiled_scorer(model: str, settings: Settings) -> Scorer | None:
    directory = ensure_cross_encoder_compiled(model, settings.cache)
    from pkb_index.inference.backends.openvino_scorer import load_validated_scorer

    try:
        return load_validated_scorer(directory)
    except Exception:  # Clusters purge old cache files individually.
        filesystem.remove_path(directory)
        return load_validated_scorer(ensure_cross_encoder_compiled(model, settings.cache))


def _allows_openvino(settings: Settings) -> bool:
    return settings.embedding_runtime != "sentence-transformers"


def _try_gpu[T](
    load: Callable[[], T], model: str, settings: Settings, on_progress: ProgressCallback
) -> T | None:
    """Return None if there is no GPU to use, or if `load` fails on it."""
    if settings.embedding_runtime == "openvino" or not has_gpu():
        return None
    _configure_torch_compiler(settings)
    try:
        return load()
    except PkbError:  # The model's files are missing or invalid, on any device.
        raise
    except Exception as error:
        cause = f"{type(error).__name__}: {str(error).strip().partition('\n')[0]}"
    on_progress(f"The GPU cannot run {model} ({cause}). It runs on the CPU instead.")
    return None


def _configure_torch_compiler(settings: Settings) -> None:
    """Call this before torch is imported."""
    # The default is a pool of one process for each core, which outlives the compilation.
    os.environ.setdefault("TORCHINDUCTOR_COMPILE_THREADS", "1")
    try:
        directory = filesystem.create_directory(settings.cache / "torch")
    except OSError:
        directory = None
    if not (directory and os.access(directory, os.W_OK)):  # A cluster's cache may be read-only.
        directory = settings.temp_directory / "torch"
    os.environ.setdefault("TORCHINDUCTOR_CACHE_DIR", str(directory))


def has_gpu() -> bool:
    """Query the CUDA driver directly, because importing torch takes seconds."""
    try:
        driver = ctypes.CDLL("libcuda.so.1")
    except OSError:
        return False
    # cuInit fails if no device is visible, as in a Slurm job without a GPU allocation.
    return "+cpu" not in importlib.metadata.version("torch") and driver.cuInit(0) == 0
