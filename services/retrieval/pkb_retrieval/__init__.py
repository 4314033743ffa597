"""Hybrid search: authentication, score fusion, reranking and citations."""
