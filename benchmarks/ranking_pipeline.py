"""The product's parser, chunker, index and ranking, with no server."""

import hashlib
import sqlite3
from collections import ChainMap
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from pkb.common.ids import generate_id
from pkb.common.settings import Settings
from pkb.common.text.matching import ParsedQuery
from pkb.index.v1 import index_pb2 as pb
from pkb.passage.v1.passage_pb2 import Chunk, Passage
from pkb_index.inference.compiled_cache import EMBEDDER_EXPORT_VERSION
from pkb_index.inference.runtime import load_embedder
from pkb_index.servicer import Servicer
from pkb_ingest.chunking import chunker
from pkb_ingest.indexing.points import generate_points
from pkb_ingest.parsers import runner
from pkb_ingest.parsers.common.source import ParserOptions, Source
from pkb_retrieval import ranking

_EMBEDDING_BATCH_SIZE = 128


class Pipeline:
    """One index. Vectors are cached in `cache_path`, so that a rerun embeds only the queries."""

    def __init__(self, temp_directory: Path, cache_path: Path) -> None:
        self.settings = Settings(
            root=temp_directory / "root",
            temp_root=temp_directory,
            qdrant_url=None,
            reranker_model=None,
        )
        self._file = temp_directory / "document"
        (self.settings.temp_directory / "index").mkdir(parents=True)
        self.index = Servicer(self.settings)
        self.index.start(load_embedder(self.settings))
        self.index_handle = self.index.OpenIndex(pb.OpenIndexRequest(), None)
        self.index.ActivateIndex(self.index_handle, None)
        description = self.index.DescribeIndex(None, None)
        # Runtimes share a fingerprint, but their vectors differ enough to move a score.
        self._model = (
            f"{description.model_fingerprint} {description.runtime} {EMBEDDER_EXPORT_VERSION}"
        )
        cache_path.parent.mkdir(parents=True, exist_ok=True)
        self._cache = sqlite3.connect(cache_path)
        self._cache.execute(
            "CREATE TABLE IF NOT EXISTS vectors (key BLOB PRIMARY KEY, vector BLOB)"
        )

    def chunk_markdown(self, markdown: str) -> list[Chunk]:
        self._file.write_text(markdown + "\n")
        return self.chunk_file(self._file, "md")

    def chunk_file(self, path: Path, format_id: str) -> list[Chunk]:
        options = ParserOptions.from_settings(self.settings)
        slices = runner.parse_source(Source(path, path.name, format_id, options))
        return list(chunker.chunk_blocks(block for part in slices for block in part.blocks))

    def embed_texts(self, texts: list[str]) -> list[bytes]:
        missing = [text for text in dict.fromkeys(texts) if not self._get_cached_vector(text)]
        for start in range(0, len(missing), _EMBEDDING_BATCH_SIZE):
            batch = missing[start : start + _EMBEDDING_BATCH_SIZE]
            rows = self.index.Embed(pb.EmbedRequest(texts=batch), None).vectors
            size = len(rows) // len(batch)
            entries = [
                (self._compute_cache_key(t), rows[n * size : (n + 1) * size])
                for n, t in enumerate(batch)
            ]
            with self._cache:
                self._cache.executemany("INSERT OR REPLACE INTO vectors VALUES (?, ?)", entries)
        return list(map(self._get_cached_vector, texts))

    def _compute_cache_key(self, text: str) -> bytes:
        return hashlib.sha256((self._model + text).encode()).digest()

    def _get_cached_vector(self, text: str) -> bytes:
        rows = self._cache.execute(
            "SELECT vector FROM vectors WHERE key = ?", [self._compute_cache_key(text)]
        )
        return next(rows, [b""])[0]


class Collection:
    """One tenant. `files` has the chunks of each path, which is also the file's id."""

    def __init__(self, pipeline: Pipeline, files: Mapping[str, list[Chunk]]) -> None:
        self.index = pipeline.index
        self.tenant = pb.Tenant(collection_id=generate_id(), generation="1")
        self.passages: dict[str, Passage] = {}
        texts = [chunker.build_embedding_text(c) for chunks in files.values() for c in chunks]
        vectors = iter(pipeline.embed_texts(texts))
        changes = []
        for path, chunks in files.items():
            points = list(generate_points(path, chunks))
            for ordinal, (point, chunk) in enumerate(zip(points, chunks, strict=True)):
                point.chunk_id, point.vector = f"{path}-{ordinal}", next(vectors)
                self.passages[point.chunk_id] = Passage(
                    chunk_id=point.chunk_id,
                    file_id=path,
                    source=path.rpartition("/")[2],
                    path=path,
                    ordinal=ordinal,
                    chunk=chunk,
                )
            chunk_set = {"file_id": path, "chunk_set_id": "1"}
            commit = chunk_set | {"point_count": len(points)}
            changes += [
                pb.Change(tenant=self.tenant, upsert_points=chunk_set | {"points": points}),
                pb.Change(tenant=self.tenant, commit_file=commit),
            ]
        pipeline.index.ApplyChanges(
            pb.ApplyChangesRequest(index=pipeline.index_handle, changes=changes), None
        )

    def retrieve_candidates(self, query: str, file_ids: Iterable[str] = ()) -> pb.SearchResponse:
        limit = ranking.CANDIDATES_PER_RETRIEVER
        request = pb.SearchRequest(
            tenants=[self.tenant], query=query, limit=limit, file_ids=file_ids
        )
        return self.index.Search(request, None)

    def get_passages(self, chunk_ids: list[str]) -> list[Passage]:
        return [self.passages[chunk_id] for chunk_id in chunk_ids]

    def search(self, query: str, count: int, file_ids: Iterable[str] = ()) -> list[ranking.Hit]:
        candidates = self.retrieve_candidates(query, file_ids)
        return ranking.rank_passages(ParsedQuery(query), candidates, self.get_passages, count)


def search_collections(
    collections: Sequence[Collection], query: str, count: int, excluded_file_ids: Iterable[str]
) -> list[ranking.Hit]:
    request = pb.SearchRequest(
        tenants=[collection.tenant for collection in collections],
        query=query,
        limit=ranking.CANDIDATES_PER_RETRIEVER,
        excluded_file_ids=excluded_file_ids,
    )
    candidates = collections[0].index.Search(request, None)
    passages = ChainMap(*(collection.passages for collection in collections))
    return ranking.rank_passages(
        ParsedQuery(query), candidates, lambda ids: [passages[id] for id in ids], count
    )
