"""The optional cross-encoder of searches."""

from collections.abc import Sequence

from pkb_index.inference.cross_encoder import SEARCH_POLICY, CrossEncoder


class Reranker(CrossEncoder):
    """Stays loaded. While it loads, searches proceed without reranking."""

    def __init__(self, model: str) -> None:
        super().__init__(model, SEARCH_POLICY)

    def score_texts(self, query: str, texts: Sequence[str]) -> list[float]:
        """Return, for each of `texts`, the log-odds that it is relevant to `query`."""
        return [float(logits[0]) for logits in self.score_pairs([(query, t) for t in texts])]
