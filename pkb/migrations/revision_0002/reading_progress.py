"""Record which words of a page were read, and queue the reanalysis of every prepared chapter."""

import time

import sqlalchemy as sa
from alembic import op

from pkb.common.ids import generate_id


def upgrade() -> None:
    op.add_column("study_pages", sa.Column("read_bitmap", sa.LargeBinary))
    db = op.get_bind()
    jobs = sa.Table("study_jobs", sa.MetaData(), autoload_with=db)
    prepared_chapters = sa.text(
        "SELECT id, owner_id, size_bytes FROM study_chapters"
        " JOIN study_word_counts ON chapter_id = id"
    )
    now = time.time()
    defaults = {"kind": "reanalyze", "status": "queued", "attempts": 0, "progress": 0.0}
    defaults |= {"stage": "", "detail": "", "not_before": 0.0, "created_at": now, "updated_at": now}
    rows = [
        defaults
        | {"id": generate_id(), "owner_id": owner_id, "subject": chapter_id, "cost": size_bytes}
        for chapter_id, owner_id, size_bytes in db.execute(prepared_chapters).all()
    ]
    if rows:
        db.execute(jobs.insert(), rows)
