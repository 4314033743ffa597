"""Reports changes to shared files to identity's audit log."""

import logging
from collections.abc import Collection

from pkb.errors import PkbError
from pkb.identity.v1.identity_pb2 import Authorization, FileChange
from pkb_gateway.backends import Identity

log = logging.getLogger(__name__)


async def audit_file_change(
    identity: Identity, access: Authorization, actions: Collection[str]
) -> None:
    """Ingest has committed the change, so a failure here does not fail the request."""
    collection = access.collections[0]
    if collection.kind == "personal" or not actions:
        return
    change = FileChange(
        user_id=access.caller.user_id, collection_id=collection.id, actions=sorted(actions)
    )
    try:
        await identity.RecordFileChange(change)
    except PkbError:
        log.exception("file change not audited")
