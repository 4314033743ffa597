from alembic import context

from pkb.common.database.engine import create_metadata
from pkb.common.database.schema import VERSION_TABLE

context.configure(
    connection=context.config.attributes["connection"],
    target_metadata=create_metadata(),
    version_table=VERSION_TABLE,
)
context.run_migrations()
