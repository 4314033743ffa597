"""Keeps books, cards and quoted sentences consistent with their source files."""

import contextlib
import itertools
from collections.abc import Iterator, Mapping

import sqlalchemy as sa

from pkb.common.database.engine import Database
from pkb.errors import PkbError, Reason
from pkb.ingest.v1.ingest_pb2 import FileInfo
from pkb.study.v1.study_pb2 import DeleteReferencesRequest, Ref
from pkb.study.v1.vocabulary_pb2 import Term
from pkb_study.books import book_store
from pkb_study.cards import card_erasure, locating
from pkb_study.sources.ingest_client import IngestClient
from pkb_study.tables import MAX_SQL_PARAMETERS, books, sentences, terms
from pkb_study.vocabulary import quotations
from pkb_study.vocabulary.trash import Trash, reinsert_term


class FileReferences:
    """Orders the writes that reference a file with ingest's notifications about that file."""

    def __init__(self, database: Database, ingest: IngestClient, trash: Trash) -> None:
        self._database = database
        self._ingest = ingest
        self._trash = trash
        self._notification_count = 0

    @contextlib.contextmanager
    def begin_write(self, file: Ref) -> Iterator[tuple[sa.Connection, FileInfo]]:
        """Yield a transaction and the current version of `file`, or raise NOT_FOUND.

        The transaction precedes the notification that this version was deleted or superseded, or
        that `file.owner_id` has left its collection.
        """
        while True:
            notification_count = self._notification_count
            current_version = self._ingest.resolve_file(file)
            with self._database.write() as db:
                if notification_count == self._notification_count:
                    yield db, current_version
                    return

    def delete_references(self, request: DeleteReferencesRequest) -> None:
        book_ids = sa.select(books.c.id).where(books.c.document_id.in_(request.document_ids[:]))
        is_affected: sa.ColumnElement[bool] = sa.true()
        if request.owner_id:
            book_ids = book_ids.filter_by(owner_id=request.owner_id)
            owners = sa.select(terms.c.owner_id).where(terms.c.id == sentences.c.term_id)
            is_affected = owners.scalar_subquery() == request.owner_id
        with self._database.write() as db:
            self._notification_count += 1
            for file_ids in itertools.batched(request.file_ids, MAX_SQL_PARAMETERS, strict=False):
                is_quoted = sentences.c.file_id.in_(file_ids) & is_affected
                edited = sentences.select().where(is_quoted, sentences.c.quotation.is_not(None))
                for row in db.execute(edited).all():
                    if values := quotations.erase_quotation(row._asdict()):
                        db.execute(sentences.update().filter_by(term_id=row.term_id), values)
                db.execute(sentences.delete().where(is_quoted))
            self._trash.erase_quotations(set(request.file_ids), request.owner_id)
            card_erasure.erase_quotations(db, request)
            # Each member of a collection can have a book of each file.
            all_ids = db.scalars(book_ids).all()
            for batch in itertools.batched(all_ids, MAX_SQL_PARAMETERS, strict=False):
                book_store.delete_books(db, batch)

    def delete_collection_references(self, collection_id: str, owner_id: str | None) -> None:
        """Delete the references of `owner_id`, or of all users, to the files of a collection.

        Ingest sends its own notification for a file that is already deleted.
        """
        files = self._ingest.list_files(collection_id)
        for batch in itertools.batched(files, MAX_SQL_PARAMETERS, strict=False):
            document_ids = [file.document_id for file in batch]
            # Until `update_documents`, a sentence refers to a version that is no longer listed.
            quoted = sa.select(sentences.c.file_id).where(sentences.c.document_id.in_(document_ids))
            with self._database.read() as db:
                file_ids = {*db.scalars(quoted.distinct()), *(file.id for file in batch)}
            self.delete_references(
                DeleteReferencesRequest(
                    document_ids=document_ids, file_ids=file_ids, owner_id=owner_id
                )
            )

    def update_documents(self, current_file_ids: Mapping[str, str]) -> None:
        """`current_file_ids` maps each `document_id` to the file id of its current version."""
        with self._database.write() as db:
            self._notification_count += 1
            book_store.queue_updates(db, current_file_ids)
            locating.queue_updates(db, current_file_ids)
            # The previous version may survive as a copy, whose deletion must not erase these.
            for document_id, file_id in current_file_ids.items():
                sentence_update = sentences.update().filter_by(document_id=document_id)
                db.execute(sentence_update, {"file_id": file_id})
            self._trash.update_documents(current_file_ids)

    def restore_term(self, ref: Ref) -> Term:
        """Restore a term from the trash, without its quotation if that file has been deleted."""
        deleted = self._trash.get_term(ref)
        if file_id := deleted.sentence and deleted.sentence["file_id"]:
            try:
                with self.begin_write(Ref(owner_id=ref.owner_id, id=file_id)) as (db, _):
                    return reinsert_term(db, deleted, ref.collection_ids)
            except PkbError as error:
                if error.reason != Reason.NOT_FOUND:
                    raise
            # The notification is still pending.
            self._trash.erase_quotations({file_id}, ref.owner_id)
        with self._database.write() as db:
            return reinsert_term(db, deleted, ref.collection_ids)
