"""The RPC handlers of rosters, activation and profiles."""

from grpc import ServicerContext

from pkb.common.database.engine import Database
from pkb.identity.v1 import roster_pb2 as messages
from pkb.identity.v1 import roster_pb2_grpc
from pkb.identity.v1.accounts_pb2 import Actor
from pkb.identity.v1.identity_pb2 import Credential, Session
from pkb_identity.accounts import profiles
from pkb_identity.authentication.credentials import authenticate, hash_secret
from pkb_identity.authentication.login import LoginManager
from pkb_identity.authentication.passwords import PasswordHasher
from pkb_identity.authorization.audited_change import identify_actor, require_admin
from pkb_identity.roster import activation, importer


class RosterServicer(roster_pb2_grpc.RosterServiceServicer):
    def __init__(
        self, database: Database, hasher: PasswordHasher, login_manager: LoginManager
    ) -> None:
        self._database, self._hasher, self._login_manager = database, hasher, login_manager

    def PreviewRoster(
        self, request: messages.PreviewRosterRequest, context: ServicerContext
    ) -> messages.RosterPreview:
        return importer.preview_roster(self._database, request)

    def ImportRoster(
        self, request: messages.ImportRosterRequest, context: ServicerContext
    ) -> messages.RosterEntries:
        return messages.RosterEntries(items=importer.import_roster(self._database, request))

    def CreateActivationLinks(
        self, request: messages.CreateActivationLinksRequest, context: ServicerContext
    ) -> messages.RosterEntries:
        return messages.RosterEntries(items=activation.create_links(self._database, request))

    def GetActivation(self, request: Credential, context: ServicerContext) -> messages.Profile:
        with self._database.read() as db:
            return activation.get_activation(db, hash_secret(request.token))

    def Activate(self, request: messages.ActivateRequest, context: ServicerContext) -> Session:
        return activation.activate_account(
            self._database, self._hasher, self._login_manager, request
        )

    def ListProfiles(self, request: Actor, context: ServicerContext) -> messages.Profiles:
        with self._database.read() as db:
            require_admin(identify_actor(db, request))
            return messages.Profiles(items=profiles.list_profiles(db))

    def GetProfile(self, request: Credential, context: ServicerContext) -> messages.Profile:
        with self._database.read() as db:
            return profiles.get_profile(db, authenticate(db, request.token).user_id)
