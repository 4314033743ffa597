"""Writes large collections directly into a store, since embedding them would take hours."""

import random
import time

import numpy as np

from pkb.common.database.engine import Database
from pkb.common.ids import generate_id
from pkb.common.settings import Settings
from pkb.passage.v1.passage_pb2 import Chunk, Evidence, Locator
from pkb_ingest import tables
from pkb_ingest.artifacts.chunks import encode_record, read_valid_digests, write_chunks
from pkb_ingest.artifacts.vectors import EmbeddingModel, write_vectors
from pkb_ingest.catalog import collections, files, journal
from pkb_ingest.catalog.catalog import Catalog
from pkb_ingest.catalog.files import FileRow
from pkb_ingest.catalog.index_entries import IndexEntry
from testkit.server import Server

WORDS_PER_CHUNK = 130
_RNG = random.Random(1)
_VOCABULARY = np.array(
    ["".join(_RNG.choices("aeioubcdfglmnprst", k=3 + n % 7)) for n in range(30_000)], object
)


def open_catalog(server: Server) -> Catalog:
    return Catalog(Database(Settings(root=server.root), "ingest"), server.root)


def insert_file_rows(
    catalog: Catalog, collection_id: str, chunk_set_ids: dict[str, str], chunk_count: int
) -> None:
    """Insert a ready file for each item of `chunk_set_ids`, which is keyed by file id."""
    now = time.time()
    with catalog.write() as db:
        generation = collections.get_or_create(db, collection_id).generation
        file_rows, entry_rows = [], []
        for number, (file_id, chunk_set_id) in enumerate(chunk_set_ids.items()):
            name = f"Lecture {number} 讲义.txt"
            file_fields = (name, f"term/{name}", "txt", 80_000, file_id * 2, files.READY, None)
            version = (file_id, len(chunk_set_ids) - number, None)
            file_rows.append(
                FileRow(file_id, collection_id, *file_fields, now - number, now, *version)._asdict()
            )
            entry_fields = (chunk_set_id, "", chunk_count, [], 0, True, True)
            entry_rows.append(
                IndexEntry(file_id, generation, collection_id, *entry_fields)._asdict()
            )
        db.execute(tables.files.insert(), file_rows)
        db.execute(tables.index_entries.insert(), entry_rows)
        collections.increment_revision(db, collection_id)


def seed_collection(
    catalog: Catalog, collection_id: str, model: EmbeddingModel, file_count: int, chunk_count: int
) -> None:
    """Add `file_count` files of `chunk_count` chunks, with Zipfian words and random vectors."""
    rng = np.random.default_rng(int(collection_id, 16))
    chunk_set_ids = {}
    for _ in range(file_count):
        file_id = generate_id()
        directory = catalog.get_artifact_directory(collection_id, file_id)
        ranks = len(_VOCABULARY) ** rng.random((chunk_count, WORDS_PER_CHUNK)) - 1
        records = [
            encode_record(_create_chunk(" ".join(_VOCABULARY[row]))) for row in ranks.astype(int)
        ]
        chunk_set_ids[file_id] = write_chunks(directory, records)
        vectors = rng.normal(size=(chunk_count, model.dimension))
        vectors = (vectors / np.linalg.norm(vectors, axis=1, keepdims=True)).astype("<f2")
        digests = read_valid_digests(directory, chunk_set_ids[file_id], chunk_count) or []
        write_vectors(directory, model, dict(zip(digests, map(bytes, vectors), strict=True)))
    insert_file_rows(catalog, collection_id, chunk_set_ids, chunk_count)
    with catalog.write() as db:  # Without a journal entry, no snapshot would be due.
        journal.append_generation_removal(db, collection_id, generate_id())


def _create_chunk(text: str) -> Chunk:
    locator = Locator(kind="text_lines", schema_version=1, start_line=1, end_line=9)
    return Chunk(
        content=text, role="body", evidence=[Evidence(evidence_text=text, locators=[locator])]
    )
