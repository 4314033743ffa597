"""Embedding, reranking, the Qdrant index and its snapshots. It has no database or RPC clients."""
