"""Identity's step of `pkb restore`, which runs while no service does."""

import sqlalchemy as sa

from pkb_identity import tables


def delete_credentials(db: sa.Connection) -> None:
    """Delete all sessions, API tokens, activation links and invitations."""
    # The restored database can have an earlier revision, which lacks some of these tables.
    table_names = sa.inspect(db).get_table_names()
    for table in (tables.credentials, tables.activation_tokens, tables.invitations):
        if table.name in table_names:
            db.execute(table.delete())
