"""The RPC handlers. Each delegates to one function that implements the logic."""

import contextlib
from collections.abc import Callable, Iterator

import sqlalchemy as sa
from google.protobuf.empty_pb2 import Empty
from grpc import ServicerContext

from pkb.common.database.engine import Database
from pkb.identity.v1 import accounts_pb2 as messages
from pkb.identity.v1 import accounts_pb2_grpc, identity_pb2, identity_pb2_grpc
from pkb.identity.v1.identity_pb2 import Account, Caller, Credential, Session
from pkb_identity.accounts import changes, purge, repository
from pkb_identity.audit import log
from pkb_identity.authentication import api_tokens
from pkb_identity.authentication.login import LoginManager
from pkb_identity.authentication.passwords import PasswordHasher
from pkb_identity.authentication.token_signer import TokenSigner
from pkb_identity.authorization.audited_change import identify_actor, require_admin
from pkb_identity.authorization.authorizer import Authorizer
from pkb_identity.collections.erasure import Eraser


class IdentityServicer(identity_pb2_grpc.IdentityServiceServicer):
    def __init__(
        self,
        database: Database,
        login_manager: LoginManager,
        token_signer: TokenSigner,
        authorizer: Authorizer,
    ) -> None:
        self._database, self._login_manager, self._token_signer = (
            database,
            login_manager,
            token_signer,
        )
        self._authorizer = authorizer

    def Authenticate(self, request: Credential, context: ServicerContext) -> Caller:
        return self._authorizer.authenticate_with_collections(request.token)

    def Authorize(
        self, request: identity_pb2.AuthorizeRequest, context: ServicerContext
    ) -> identity_pb2.Authorization:
        return self._authorizer.authorize(request)

    def RecordFileChange(self, request: identity_pb2.FileChange, context: ServicerContext) -> Empty:
        with self._database.write() as db:
            log.record_file_change(db, request)
        return Empty()

    def IssueTicket(
        self, request: identity_pb2.IssueTicketRequest, context: ServicerContext
    ) -> identity_pb2.Ticket:
        with self._database.read() as db:
            return self._token_signer.issue_ticket(db, request.token, request.subject)

    def GetSetupToken(self, request: Empty, context: ServicerContext) -> Credential:
        with self._database.read() as db:
            return Credential(token=self._token_signer.get_setup_token(db))

    def SetUp(self, request: identity_pb2.SetUpRequest, context: ServicerContext) -> Session:
        return self._login_manager.set_up(self._token_signer, request)

    def Login(self, request: identity_pb2.LoginRequest, context: ServicerContext) -> Session:
        return self._login_manager.login(request)

    def Logout(self, request: Credential, context: ServicerContext) -> Empty:
        self._login_manager.logout(request.token)
        return Empty()

    def ChangePassword(
        self, request: identity_pb2.ChangePasswordRequest, context: ServicerContext
    ) -> identity_pb2.ChangePasswordResponse:
        device_cookie = self._login_manager.change_password(request)
        return identity_pb2.ChangePasswordResponse(device_cookie=device_cookie)


class AccountServicer(accounts_pb2_grpc.AccountServiceServicer):
    def __init__(
        self,
        database: Database,
        hasher: PasswordHasher,
        eraser: Eraser,
        wake_jobs: Callable[[], None],
    ) -> None:
        self._database, self._hasher, self._wake_jobs = database, hasher, wake_jobs
        self._eraser = eraser

    def ListAccounts(self, request: messages.Actor, context: ServicerContext) -> messages.Accounts:
        with self._read_as_admin(request) as db:
            return messages.Accounts(items=repository.list_accounts(db))

    def FindAccount(
        self, request: messages.FindAccountRequest, context: ServicerContext
    ) -> Account:
        with self._read_as_admin(request.actor) as db:
            return repository.find_account(db, request.username)

    def CreateAccount(
        self, request: messages.CreateAccountRequest, context: ServicerContext
    ) -> Account:
        return changes.create_account(self._database, self._hasher, request)

    def UpdateAccount(
        self, request: messages.UpdateAccountRequest, context: ServicerContext
    ) -> Account:
        return changes.update_account(self._database, self._hasher, request)

    def StartPurge(self, request: messages.AccountRef, context: ServicerContext) -> messages.Purge:
        job = purge.start_purge(self._database, request)
        self._wake_jobs()
        self._eraser.erase_copies_of_owner_now(request.account_id)
        return job

    def GetPurge(self, request: messages.Purge, context: ServicerContext) -> messages.Purge:
        with self._database.read() as db:
            return purge.get_purge(db, request.id)

    def CreateToken(
        self, request: messages.CreateTokenRequest, context: ServicerContext
    ) -> messages.NewToken:
        return api_tokens.create_token(self._database, request)

    def ListTokens(
        self, request: messages.AccountRef, context: ServicerContext
    ) -> messages.ApiTokens:
        with self._database.read() as db:
            return messages.ApiTokens(items=api_tokens.list_tokens(db, request))

    def ListAllTokens(
        self, request: messages.Actor, context: ServicerContext
    ) -> messages.ApiTokens:
        with self._database.read() as db:
            return messages.ApiTokens(items=api_tokens.list_all_tokens(db, request))

    def RevokeToken(self, request: messages.RevokeTokenRequest, context: ServicerContext) -> Empty:
        api_tokens.revoke_token(self._database, request)
        return Empty()

    def ListLogins(self, request: messages.AuditQuery, context: ServicerContext) -> messages.Logins:
        with self._read_as_admin(request.actor) as db:
            return log.list_logins(db, request)

    def ListOperations(
        self, request: messages.AuditQuery, context: ServicerContext
    ) -> messages.Operations:
        with self._read_as_admin(request.actor) as db:
            return log.list_operations(db, request)

    @contextlib.contextmanager
    def _read_as_admin(self, actor: messages.Actor) -> Iterator[sa.Connection]:
        with self._database.read() as db:
            require_admin(identify_actor(db, actor))
            yield db
