"""Checks the database schema before the services start, or creates it."""

import logging

from pkb.common.settings import Settings
from pkb.errors import PkbError, Reason

log = logging.getLogger(__name__)


def ensure_tables(settings: Settings) -> None:
    # Imported here, because the commands that only call a running server need no SQLAlchemy.
    from pkb.common.database.schema import ensure_current
    from pkb.operations.store import open_database

    try:
        with open_database(settings) as database:
            ensure_current(database)
    except PkbError:
        raise
    except Exception:
        log.exception("schema check failed")
        raise PkbError(
            Reason.CONFLICT, "schema_check_failed", t"The database could not be checked."
        ) from None
