"""Memberships and their erasure jobs, on every database."""

import pytest
import sqlalchemy as sa

from pkb.common.jobs.runner import RetryLater
from pkb.common.jobs.table import Job
from pkb.errors import PkbError, Reason
from pkb.identity.v1 import collections_pb2 as pb
from pkb.identity.v1.accounts_pb2 import Actor
from pkb.identity.v1.identity_pb2 import AuthorizeRequest
from pkb_identity.accounts.repository import insert_account
from pkb_identity.authentication.credentials import issue_credential
from pkb_identity.authentication.token_signer import TokenSigner
from pkb_identity.authorization.authorizer import Authorizer
from pkb_identity.collections import invitations, lifecycle, membership
from pkb_identity.collections.erasure import Eraser
from pkb_identity.tables import LEARNER, jobs


def create_actor(database, name):
    with database.write() as db:
        account_id = insert_account(db, name, "hash", LEARNER).id
        return account_id, Actor(token=issue_credential(db, account_id, name="agent"))


def list_jobs(database):
    with database.read() as db:
        rows = db.execute(sa.select(*jobs.table.c["id", "owner_id", "kind", "resource_id"]))
        return [Job(*row, cost=0, attempts=1, progress=0) for row in rows]


def test_removal_holds_at_once_and_its_erasure_outlasts_an_outage(database):
    (_, ada), (bo_id, bo) = create_actor(database, "ada"), create_actor(database, "bo")
    request = pb.CreateCollectionRequest(actor=ada, name="课程")
    collection_id = lifecycle.create_collection(database, request).id
    ref = pb.CollectionRef(actor=ada, collection_id=collection_id)
    invitation = pb.CreateInvitationRequest(collection=ref, role="editor", expires_in_days=1)
    join = pb.JoinRequest(actor=bo, code=invitations.create_invitation(database, invitation).code)
    assert invitations.join_collection(database, join).member_count == 2
    authorizer = Authorizer(database, TokenSigner("key"))
    read = AuthorizeRequest(token=bo.token, collection_ids=[collection_id])
    assert authorizer.authorize(read).collections[0].role == "editor"
    with database.read() as db:
        assert [member.username for member in membership.list_members(db, ref)] == ["ada", "bo"]

    def raise_unavailable(*_):
        raise PkbError(Reason.UNAVAILABLE, "service_down", t"Not now.")

    failing_eraser = Eraser(database, raise_unavailable, raise_unavailable)
    with pytest.raises(PkbError, match="no such member"):
        membership.remove_member(
            database, failing_eraser, pb.MemberRef(collection=ref, user_id="\0")
        )
    membership.remove_member(database, failing_eraser, pb.MemberRef(collection=ref, user_id=bo_id))
    with pytest.raises(PkbError, match="no such collection"):
        authorizer.authorize(read)
    with pytest.raises(PkbError, match="ended your access"):
        invitations.join_collection(database, join)

    (job,) = list_jobs(database)
    with pytest.raises(RetryLater):
        list(failing_eraser.run_job(job))
    erased = []
    list(Eraser(database, lambda *ids: erased.append(ids), raise_unavailable).run_job(job))
    assert (erased, list_jobs(database)) == ([(collection_id, bo_id)], [])
