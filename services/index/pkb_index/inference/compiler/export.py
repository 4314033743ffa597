"""The subprocess that compiles an embedding model."""

import dataclasses
from pathlib import Path
from typing import Any

import numpy as np
import torch

from pkb_index.inference import compiled_cache, model_files
from pkb_index.inference.backends.torch_encoder import get_prompts, load_model
from pkb_index.inference.calibration_texts import CALIBRATION_TEXTS, VALIDATION_TEXTS
from pkb_index.inference.compiler import graph_files, modernbert


class _ModelWithoutEmbeddingTable(torch.nn.Module):  # type: ignore[misc]
    def __init__(self, model: Any) -> None:
        super().__init__()
        self.transformer = model[0].auto_model
        self.pooling = torch.nn.Sequential(*list(model)[1:])

    def forward(self, tokens: Any, mask: Any) -> Any:
        hidden = self.transformer(inputs_embeds=tokens, attention_mask=mask).last_hidden_state
        features = {"token_embeddings": hidden, "attention_mask": mask}
        return self.pooling(features)["sentence_embedding"]


def export_model(model: Any, output_directory: Path) -> int:
    """Write the tokenizer, embedding table and graphs to `output_directory`.

    A graph maps the token embeddings and mask of one text to its vector. Return the table's width.
    """
    tokenizer, table = graph_files.save_token_embeddings(
        model.tokenizer, model[0].auto_model, model.max_seq_length, output_directory
    )
    samples = [table[tokenizer.encode(text).ids][None] for text in CALIBRATION_TEXTS]
    graph = (
        modernbert.build_graph(model)
        if modernbert.is_supported(model)
        else graph_files.trace_graph(_ModelWithoutEmbeddingTable(model), max(samples, key=np.size))
    )
    inputs = [[rows, np.ones(rows.shape[:2], np.float32)] for rows in samples]
    graph_files.save_graphs(graph, inputs, output_directory)
    return int(table.shape[1])


def main(source_directory: Path, output_directory: Path) -> None:
    model = load_model(source_directory, "cpu", torch.float32)
    query_prompt, document_prompt = get_prompts(model)
    reference = model.encode(
        VALIDATION_TEXTS, prompt=query_prompt, batch_size=1, normalize_embeddings=True
    )
    np.save(output_directory / compiled_cache.REFERENCE_FILE, reference)

    def export() -> dict[str, Any]:
        metadata = compiled_cache.ModelMetadata(
            model_files.compute_digest(source_directory),
            reference.shape[1],
            export_model(model, output_directory),
            query_prompt,
            document_prompt,
        )
        return dataclasses.asdict(metadata)

    graph_files.commit_export(export, output_directory)


if __name__ == "__main__":
    graph_files.run_compiler(main)
