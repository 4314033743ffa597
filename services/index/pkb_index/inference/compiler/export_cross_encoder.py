"""The subprocess that compiles a cross-encoder."""

from pathlib import Path
from typing import Any

import numpy as np
import torch

from pkb_index.inference import compiled_cache
from pkb_index.inference.backends.protocol import MAX_TOKENS
from pkb_index.inference.backends.torch_scorer import TorchScorer
from pkb_index.inference.calibration_texts import CALIBRATION_PAIRS, VALIDATION_PAIRS
from pkb_index.inference.compiler import graph_files


class _ModelWithoutEmbeddingTable(torch.nn.Module):  # type: ignore[misc]
    """Maps the output of `TokenEmbeddings.embed_pair` to logits."""

    def __init__(self, classifier: Any, has_token_types: bool) -> None:
        super().__init__()
        self.classifier, self.has_token_types = classifier, has_token_types

    def forward(self, tokens: Any, mask: Any) -> Any:
        inputs = {"inputs_embeds": tokens, "attention_mask": mask.clamp(max=1)}
        if self.has_token_types:
            inputs["token_type_ids"] = (mask > 1).long()
        return self.classifier(**inputs).logits


def main(source_directory: Path, output_directory: Path) -> None:
    scorer = TorchScorer(source_directory, "cpu")
    np.save(output_directory / compiled_cache.REFERENCE_FILE, scorer.score_pairs(VALIDATION_PAIRS))

    def export() -> dict[str, Any]:
        classifier, source_tokenizer = scorer.model.model.float(), scorer.model.tokenizer
        tokenizer, table = graph_files.save_token_embeddings(
            source_tokenizer, classifier, MAX_TOKENS, output_directory
        )
        encodings = [tokenizer.encode(*pair) for pair in CALIBRATION_PAIRS]
        inputs = [[table[e.ids][None], 1 + np.array([e.type_ids], np.float32)] for e in encodings]
        has_token_types = "token_type_ids" in source_tokenizer.model_input_names
        graph = graph_files.trace_graph(
            _ModelWithoutEmbeddingTable(classifier, has_token_types),
            max((rows for rows, _ in inputs), key=np.size),
        )
        graph_files.save_graphs(graph, inputs, output_directory)
        return {"width": table.shape[1]}

    graph_files.commit_export(export, output_directory)


if __name__ == "__main__":
    graph_files.run_compiler(main)
