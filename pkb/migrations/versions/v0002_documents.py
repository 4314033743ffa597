"""Upgrade a database from revision 0001 by running the steps in `revision_0002`."""

from pkb.migrations.revision_0002 import (
    book_documents,
    book_source_pages,
    collection_ids,
    document_versions,
    image_links,
    ingest_names,
    job_resource_ids,
    message_codes,
    passage_cards,
    reading_progress,
    refresh,
    roster,
    sentence_sources,
    shared_collections,
    source_collections,
    word_imports,
)

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    message_codes.upgrade()
    word_imports.upgrade()
    document_versions.upgrade()
    reading_progress.upgrade()
    book_documents.upgrade()
    sentence_sources.upgrade()
    job_resource_ids.upgrade()  # The steps above insert jobs with the old column name.
    ingest_names.upgrade()
    book_source_pages.upgrade()
    refresh.upgrade()
    image_links.upgrade()
    collection_ids.upgrade()
    roster.upgrade()
    shared_collections.upgrade()
    passage_cards.upgrade()
    source_collections.upgrade()
