import functools
import logging
import threading

from pkb.common.database.engine import Database
from pkb.common.jobs.runner import JobHandler, JobRunner
from pkb.common.rpc.client import Peers
from pkb.common.rpc.server import Server
from pkb.common.settings import Settings
from pkb.identity.v1.accounts_pb2_grpc import add_AccountServiceServicer_to_server
from pkb.identity.v1.collections_pb2_grpc import add_CollectionServiceServicer_to_server
from pkb.identity.v1.identity_pb2_grpc import add_IdentityServiceServicer_to_server
from pkb.identity.v1.roster_pb2_grpc import add_RosterServiceServicer_to_server
from pkb.identity.v1.sign_on_pb2_grpc import add_SignOnServiceServicer_to_server
from pkb.ingest.v1 import ingest_pb2, ingest_pb2_grpc
from pkb.study.v1 import study_pb2, study_pb2_grpc
from pkb_identity.accounts import purge
from pkb_identity.audit.retention import delete_expired_rows
from pkb_identity.authentication.login import LoginManager
from pkb_identity.authentication.passwords import PasswordHasher
from pkb_identity.authentication.token_signer import TokenSigner
from pkb_identity.authorization.authorizer import Authorizer
from pkb_identity.collections import erasure
from pkb_identity.collections.servicer import CollectionServicer
from pkb_identity.roster.servicer import RosterServicer
from pkb_identity.servicers import AccountServicer, IdentityServicer
from pkb_identity.sign_on.devices import DeviceApprovals
from pkb_identity.sign_on.manager import SignOnManager
from pkb_identity.sign_on.servicer import SignOnServicer
from pkb_identity.tables import jobs

log = logging.getLogger(__name__)

_RETENTION_INTERVAL_SECONDS = 3600


def serve(settings: Settings, stopping: threading.Event) -> None:
    server = Server("identity", settings)
    database = Database(settings, "identity")
    peers = Peers.from_settings(settings)
    hasher = PasswordHasher()
    ingest = ingest_pb2_grpc.IngestServiceStub(peers.open_channel("ingest"))
    study = study_pb2_grpc.StudyServiceStub(peers.open_channel("study"))
    eraser = _create_eraser(database, ingest, study)
    purge_calls: list[purge.PurgeCall] = [
        eraser.erase_files,
        lambda user_id: study.PurgeUser(study_pb2.Owner(owner_id=user_id)),
    ]
    handlers: dict[str, JobHandler] = {
        purge.JOB_KIND: functools.partial(purge.run_purge, database, purge_calls),
        erasure.COLLECTION_JOB_KIND: eraser.run_job,
        erasure.MEMBER_JOB_KIND: eraser.run_job,
    }
    runner = JobRunner(database, jobs, handlers, settings, worker_count=1)
    login_manager = LoginManager(database, hasher, settings.session_days)
    token_signer = TokenSigner(peers.key)
    authorizer = Authorizer(database, token_signer)
    identity = IdentityServicer(database, login_manager, token_signer, authorizer)
    add_IdentityServiceServicer_to_server(identity, server.grpc)
    accounts = AccountServicer(database, hasher, eraser, runner.wake)
    add_AccountServiceServicer_to_server(accounts, server.grpc)
    roster = RosterServicer(database, hasher, login_manager)
    add_RosterServiceServicer_to_server(roster, server.grpc)
    sign_on_manager = SignOnManager(database, login_manager, settings, peers.key)
    sign_on = SignOnServicer(sign_on_manager, DeviceApprovals(database))
    add_SignOnServiceServicer_to_server(sign_on, server.grpc)
    collections = CollectionServicer(
        database,
        authorizer,
        eraser,
        lambda ids: ingest.CheckQuota(ingest_pb2.QuotaRequest(collection_ids=ids)),
        runner.wake,
    )
    add_CollectionServiceServicer_to_server(collections, server.grpc)
    with runner, server:
        server.set_ready()
        while not stopping.is_set():
            try:
                if not settings.idle:
                    erasure.retry_failed_erasures(database)
                    delete_expired_rows(database, settings.audit_days, stopping)
            except Exception:  # A full disk must not stop the service.
                log.exception("maintenance failed")
            stopping.wait(_RETENTION_INTERVAL_SECONDS)


def _create_eraser(
    database: Database,
    ingest: ingest_pb2_grpc.IngestServiceStub,
    study: study_pb2_grpc.StudyServiceStub,
) -> erasure.Eraser:
    def erase_copies(collection_id: str, user_id: str | None) -> None:
        study.RevokeAccess(
            study_pb2.RevokeAccessRequest(collection_id=collection_id, owner_id=user_id)
        )

    def erase_files(collection_id: str) -> None:
        ingest.PurgeCollection(ingest_pb2.CollectionRef(collection_id=collection_id))

    return erasure.Eraser(database, erase_copies, erase_files)
