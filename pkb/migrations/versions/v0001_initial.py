"""The first tables."""

from pkb.migrations.initial import identity, ingest, study

revision = "0001"
down_revision = None


def upgrade() -> None:
    identity.create_tables()
    ingest.create_tables()
    study.create_tables()
