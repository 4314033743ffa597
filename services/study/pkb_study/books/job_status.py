"""Reports and retries the jobs that prepare books and chapters."""

import sqlalchemy as sa

from pkb.errors import PkbError, Reason
from pkb.study.v1.books_pb2 import (
    Job,
)
from pkb.study.v1.study_pb2 import Ref
from pkb_study.books.book_store import FILE_JOB_KIND
from pkb_study.books.chapter_store import API_STATUS_BY_JOB_STATUS
from pkb_study.tables import (
    Row,
    chapters,
    get_owned_row,
    jobs,
)


def get_job(db: sa.Connection, ref: Ref) -> Job:
    row = get_owned_row(db, jobs.table, ref)
    if row.kind == FILE_JOB_KIND:
        return build_job_message(row, row.resource_id)
    book_id = db.execute(sa.select(chapters.c.book_id).filter_by(id=row.resource_id)).scalar_one()
    return build_job_message(row, book_id, row.resource_id)


def retry_job(db: sa.Connection, ref: Ref) -> Job:
    if not jobs.retry(db, get_owned_row(db, jobs.table, ref).id):
        raise PkbError(
            Reason.CONFLICT, "study_job_not_failed", t"Only a failed job can be retried."
        )
    return get_job(db, ref)


def build_job_message(row: Row, book_id: str, chapter_id: str = "") -> Job:
    return Job(
        id=row.id,
        book_id=book_id,
        chapter_id=chapter_id,
        status=API_STATUS_BY_JOB_STATUS[row.status],
        attempts=row.attempts,
        error=row.error,
        progress=row.progress,
    )
