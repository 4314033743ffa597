"""Record a sentence's document and quotation, and queue a check of those without a chapter."""

import time

import sqlalchemy as sa
from alembic import op

from pkb.common.ids import generate_id


def upgrade() -> None:
    op.add_column("study_sentences", sa.Column("document_id", sa.String(32)))
    op.add_column("study_sentences", sa.Column("quotation", sa.Text))
    op.execute("UPDATE study_sentences SET document_id = file_id")
    op.create_index(None, "study_sentences", ["document_id"])
    db = op.get_bind()
    jobs = sa.Table("study_jobs", sa.MetaData(), autoload_with=db)
    source_files = sa.text(
        "SELECT DISTINCT file_id, owner_id FROM study_sentences JOIN study_terms ON term_id = id"
        " WHERE file_id IS NOT NULL AND chapter_id IS NULL"
    )
    now = time.time()
    defaults = {"kind": "quotations", "status": "queued", "attempts": 0, "progress": 0.0, "cost": 0}
    defaults |= {"stage": "", "detail": "", "not_before": 0.0, "created_at": now, "updated_at": now}
    for file_id, owner_id in db.execute(source_files).all():
        keys = {"id": generate_id(), "owner_id": owner_id, "subject": file_id}
        db.execute(jobs.insert(), defaults | keys)
