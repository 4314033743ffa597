"""The jobs and audit rows of a deleted collection, in this process."""

import pytest
import sqlalchemy as sa

from pkb.common.jobs.table import FAILED, QUEUED
from pkb.identity.v1.accounts_pb2 import AccountRef, Actor
from pkb.identity.v1.collections_pb2 import CreateCollectionRequest
from pkb_identity.accounts import purge
from pkb_identity.audit import log
from pkb_identity.collections import erasure, lifecycle
from pkb_identity.tables import jobs
from tests.identity.test_store import OPERATOR, IdentityStore


@pytest.fixture
def store(database):
    return IdentityStore(database)


def purge_collection_owner(store):
    """Return the id of a collection whose owner is being purged."""
    owner_id = store.create_account("ada")
    request = CreateCollectionRequest(actor=Actor(token=store.create_token(owner_id)), name="A")
    collection = lifecycle.create_collection(store.database, request)
    purge.start_purge(store.database, AccountRef(actor=OPERATOR, account_id=owner_id))
    return collection.id


def test_purge_audits_the_deletion_of_each_owned_collection(store):
    collection_id = purge_collection_owner(store)
    operations = store.query_audit_log(log.list_operations).items
    actions = {item.action for item in operations if item.collection_id == collection_id}
    assert actions == {"collection.create", "collection.delete"}


def test_failed_erasure_is_queued_again(store, database):
    purge_collection_owner(store)
    with database.write() as db:
        db.execute(jobs.table.update().values(status=FAILED))
    erasure.retry_failed_erasures(database)
    with database.read() as db:
        statuses = dict(db.execute(sa.select(jobs.c.kind, jobs.c.status)).all())
    assert statuses == {erasure.COLLECTION_JOB_KIND: QUEUED, purge.JOB_KIND: FAILED}
