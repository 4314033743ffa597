"""Traces a model, and writes the files of its compiled form."""

import json
import os
import sys
import warnings
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import openvino
import torch
import transformers
from tokenizers import Tokenizer

from pkb.common import filesystem
from pkb.common.subprocesses import exit_with_parent
from pkb.errors import PkbError
from pkb_index.inference import compiled_cache
from pkb_index.inference.backends.protocol import Vectors
from pkb_index.inference.compiler import quantization


def trace_graph(module: Any, tokens: Vectors) -> Any:
    """Convert `module`, whose arguments are the token embeddings of one input and their mask."""
    mask = torch.ones(tokens.shape[:2])
    mask[0, -1] = 0  # Tracing would optimize away an all-ones mask.
    inputs, dynamic_length = (torch.from_numpy(tokens), mask), {1: torch.export.Dim.AUTO}
    program = torch.export.export(
        module.eval(), inputs, dynamic_shapes=(dynamic_length, dynamic_length)
    )
    return openvino.convert_model(program, input=[[1, -1, tokens.shape[2]], [1, -1]])


def save_token_embeddings(
    source_tokenizer: Any, transformer: Any, max_length: int, output_directory: Path
) -> tuple[Tokenizer, Vectors]:
    """Write and return the tokenizer and the embedding table."""
    tokenizer = Tokenizer.from_str(source_tokenizer.backend_tokenizer.to_str())
    tokenizer.no_padding()
    tokenizer.enable_truncation(max_length)
    tokenizer.save(str(output_directory / compiled_cache.TOKENIZER_FILE), pretty=False)
    table = transformer.get_input_embeddings().weight.detach().numpy()
    (output_directory / compiled_cache.TOKEN_TABLE_FILE).write_bytes(table.astype("<f2"))
    return tokenizer, table


def save_graphs(graph: Any, samples: Sequence[Sequence[Vectors]], output_directory: Path) -> None:
    """Write `graph`, and its int8 forms, calibrated with the inputs `samples`."""
    openvino.save_model(graph, output_directory / f"{compiled_cache.FLOAT}.xml")
    for name in (compiled_cache.INT8, compiled_cache.INT8_WITHOUT_VNNI):
        quantization.quantize_graph(
            quantized_graph := graph.clone(), samples, as_convolutions=name != compiled_cache.INT8
        )
        openvino.save_model(
            quantized_graph, output_directory / f"{name}.xml", compress_to_fp16=False
        )


def commit_export(export: Callable[[], dict[str, Any]], output_directory: Path) -> None:
    """Run `export`, and write the metadata that it returns, or none if it fails."""
    try:
        with torch.no_grad():
            fields = export()
    except OSError, MemoryError:
        raise  # An environment error, so the next start retries.
    except Exception as error:
        print(f"The model cannot be exported ({type(error).__name__}), so it runs on torch.")
        fields = {}
    for path in output_directory.iterdir():
        with path.open("rb") as file:
            os.fsync(file.fileno())
    filesystem.write_atomic(
        output_directory / compiled_cache.METADATA_FILE, json.dumps(fields).encode()
    )


def run_compiler(main: Callable[[Path, Path], None]) -> None:
    """Call `main` with this process's arguments: the source and output directories."""
    exit_with_parent()
    warnings.simplefilter("ignore")
    transformers.logging.set_verbosity_error()
    try:
        main(Path(sys.argv[1]), Path(sys.argv[2]))
    except PkbError as error:
        sys.exit(error.message)
