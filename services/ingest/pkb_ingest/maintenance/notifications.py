"""Tells study of replaced and deleted documents. Both calls are idempotent."""

from collections.abc import Collection

import sqlalchemy as sa

from pkb.study.v1.study_pb2 import DeleteReferencesRequest, UpdateDocumentsRequest
from pkb.study.v1.study_pb2_grpc import StudyServiceStub
from pkb_ingest.catalog.catalog import Catalog
from pkb_ingest.catalog.files import DELETED
from pkb_ingest.tables import files

BATCH_SIZE = 500
_NEW_VERSIONS = (
    sa.select(*files.c["document_id", "id"])
    .where(files.c.is_notification_pending == sa.true())
    .order_by(files.c.sequence)
    .limit(BATCH_SIZE)
)


def notify_new_versions(catalog: Catalog, study: StudyServiceStub) -> None:
    """Send the next batch of versions that have become current."""
    with catalog.read() as db:
        rows = db.execute(_NEW_VERSIONS).all()
    if not rows:
        return
    study.UpdateDocuments(UpdateDocumentsRequest(current_file_ids=dict(map(tuple, rows))))
    notified = files.update().where(files.c.id.in_([row.id for row in rows]))
    with catalog.database.write() as db:
        db.execute(notified, {"is_notification_pending": False})


def notify_deletions(catalog: Catalog, study: StudyServiceStub, file_ids: Collection[str]) -> None:
    """Send the deletions among the tombstones `file_ids`. A superseded version is not one."""
    deleted = sa.select(*files.c["collection_id", "document_id", "id"]).where(
        files.c.id.in_(file_ids), files.c.deleted_at.is_not(None)
    )
    with catalog.read() as db:
        tombstones = db.execute(deleted).all()
        versions = db.execute(
            sa.select(*files.c["document_id", "id", "status"]).where(
                files.c.collection_id.in_({row.collection_id for row in tombstones}),
                files.c.document_id.in_({row.document_id for row in tombstones}),
            )
        ).all()
    if not tombstones:
        return
    live_ids = {row.document_id for row in versions if row.status != DELETED}
    of_deleted_documents = [row for row in versions if row.document_id not in live_ids]
    request = DeleteReferencesRequest(
        document_ids={row.document_id for row in of_deleted_documents},
        file_ids={row.id for row in (*tombstones, *of_deleted_documents)},
    )
    study.DeleteReferences(request)
