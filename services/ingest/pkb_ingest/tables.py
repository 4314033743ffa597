"""The tables of the ingest service."""

import sqlalchemy as sa

from pkb.common.database.engine import create_metadata
from pkb.common.database.message_columns import MessageList, MessageText
from pkb.common.jobs.table import JobTable

metadata = create_metadata()

collections = sa.Table(
    "collections",
    metadata,
    sa.Column("collection_id", sa.String(32), primary_key=True),
    # The generation that serves searches, and the one that a rebuild is filling.
    sa.Column("generation", sa.String(32), nullable=False),
    sa.Column("next_generation", sa.String(32)),
    # Incremented by every change to this collection's rows.
    sa.Column("revision", sa.BigInteger, nullable=False),
    # When the collection last went from idle to busy. Progress covers the files queued since.
    sa.Column("busy_since", sa.Double, nullable=False),
    sa.Column("updated_at", sa.Double, nullable=False),
)

# A deleted file's row is its tombstone: it keeps only the ids and the timestamps.
files = sa.Table(
    "files",
    metadata,
    sa.Column("id", sa.String(32), primary_key=True),
    sa.Column("collection_id", sa.String(32), nullable=False),
    sa.Column("filename", sa.Text, nullable=False),
    sa.Column("path", sa.Text, nullable=False),
    sa.Column("format", sa.String(16), nullable=False),
    sa.Column("size_bytes", sa.BigInteger, nullable=False),
    sa.Column("sha256", sa.String(64)),
    sa.Column("status", sa.String(16), nullable=False),
    sa.Column("error", MessageText),
    # Shared by a document's versions. Once a version is ready, it supersedes the older ones.
    sa.Column("document_id", sa.String(32), nullable=False, server_default=""),
    # Orders a collection's uploads, independently of the clock.
    sa.Column("sequence", sa.BigInteger, nullable=False, server_default="0"),
    # Where these bytes were uploaded again during a pending replacement. When this version is
    # superseded, it moves there and is not erased.
    sa.Column("copy_path", sa.Text),
    # This version has become its document's current one, and study has not been notified yet.
    sa.Column("is_notification_pending", sa.Boolean, nullable=False, default=False, index=True),
    sa.Column("uploaded_at", sa.Double, nullable=False),
    sa.Column("queued_at", sa.Double, nullable=False),
    # Null for a superseded version until its document is deleted: it forces no early snapshot,
    # and its tombstone does not expire, so links to it keep resolving.
    sa.Column("deleted_at", sa.Double),
    # The journal sequence that removes a deleted file's points. Null once the file is erased.
    sa.Column("deletion_sequence", sa.BigInteger, index=True),
    # The name is that of revision 0001, because SQLite cannot rename a constraint.
    sa.UniqueConstraint("collection_id", "sha256", name="uq_files_owner_id_sha256"),
    sa.CheckConstraint("status IN ('queued', 'ready', 'failed', 'deleted')", name="status"),
    sa.Index(None, "collection_id", "status"),
    sa.Index(None, "collection_id", "document_id"),
)

# The chunk set of each file in each generation. The index must contain exactly these.
index_entries = sa.Table(
    "index_entries",
    metadata,
    sa.Column("file_id", sa.String(32), sa.ForeignKey("files.id"), primary_key=True),
    sa.Column("generation", sa.String(32), primary_key=True),
    sa.Column("collection_id", sa.String(32), nullable=False),
    # The hash of the chunks, and the fingerprint of the parser: empty for a provisional result.
    sa.Column("chunk_set_id", sa.String(16), nullable=False),
    sa.Column("parser_fingerprint", sa.String(32), nullable=False),
    sa.Column("chunk_count", sa.Integer, nullable=False),
    sa.Column("warnings", MessageList, nullable=False),
    # The journal sequence that will write this entry to the index, or 0 once it is written.
    sa.Column("pending_sequence", sa.BigInteger, nullable=False),
    # Whether its points are visible to searches, and whether they have dense vectors.
    sa.Column("is_visible", sa.Boolean, nullable=False),
    sa.Column("is_embedded", sa.Boolean, nullable=False),
    # The images beside the file's text that are not searchable yet.
    sa.Column("pending_image_count", sa.Integer, nullable=False, server_default="0"),
    # Whether the pending write is that of a refresh, which the collection's status ignores.
    sa.Column("is_refresh_pending", sa.Boolean, nullable=False, server_default=sa.false()),
    # The chunk set that this one replaced. The index returns its ids until the write is applied,
    # and so do search results that are already on a page.
    sa.Column("previous_chunk_set_id", sa.String(16), nullable=False, server_default=""),
    sa.Column("previous_chunk_count", sa.Integer, nullable=False, server_default="0"),
    # The fingerprint of the parser whose re-parse failed with a permanent error, or empty.
    sa.Column("failed_parser_fingerprint", sa.String(32), nullable=False, server_default=""),
    sa.Index(None, "collection_id", "pending_sequence"),
)

# The images that a Markdown file displays under a heading, whether or not they are uploaded.
image_links = sa.Table(
    "image_links",
    metadata,
    sa.Column("file_id", sa.String(32), sa.ForeignKey("files.id"), primary_key=True),
    sa.Column("ordinal", sa.Integer, primary_key=True, autoincrement=False),
    sa.Column("collection_id", sa.String(32), nullable=False, index=True),
    # The link as written, and the path that it names from the Markdown file's current path.
    sa.Column("url", sa.Text, nullable=False),
    sa.Column("image_path", sa.Text, nullable=False),
    sa.Column("heading_path", sa.JSON, nullable=False),
)

# Every change to the index. In a removal, an empty `generation` or `file_id` matches all of the
# collection's; `catalog.journal` has one function for each form.
journal = sa.Table(
    "journal",
    metadata,
    sa.Column("sequence", sa.BigInteger, primary_key=True, autoincrement=False),
    sa.Column("operation", sa.String(8), nullable=False),
    sa.Column("collection_id", sa.String(32), nullable=False),
    sa.Column("generation", sa.String(32), nullable=False),
    sa.Column("file_id", sa.String(32), nullable=False),
    sa.CheckConstraint("operation IN ('put', 'remove')", name="operation"),
)

# A single row. The journal contains the sequences after `trimmed`, up to `head`.
journal_bounds = sa.Table(
    "journal_bounds",
    metadata,
    sa.Column("id", sa.Integer, primary_key=True, autoincrement=False),
    sa.Column("head", sa.BigInteger, nullable=False),
    sa.Column("trimmed", sa.BigInteger, nullable=False),
)

# At most one row per file, and none once its job has succeeded.
jobs = JobTable("ingest_jobs", metadata)
