"""The RPC handlers of `CollectionService`."""

from collections.abc import Callable
from dataclasses import dataclass

from google.protobuf.empty_pb2 import Empty
from grpc import ServicerContext

from pkb.common.database.engine import Database
from pkb.identity.v1 import collections_pb2 as pb
from pkb.identity.v1.accounts_pb2 import AccountRef, Actor
from pkb.identity.v1.collections_pb2_grpc import CollectionServiceServicer
from pkb.identity.v1.identity_pb2 import Collection, Credential, TicketClaim
from pkb_identity.accounts import repository
from pkb_identity.authorization.audited_change import (
    identify_actor,
    require_admin,
    require_operator,
)
from pkb_identity.authorization.authorizer import Authorizer
from pkb_identity.collections import invitations, lifecycle, membership, queries
from pkb_identity.collections.erasure import Eraser
from pkb_identity.tables import OWNER


@dataclass
class CollectionServicer(CollectionServiceServicer):
    database: Database
    authorizer: Authorizer
    eraser: Eraser
    check_quota: membership.QuotaCheck
    wake_jobs: Callable[[], None]

    def ListCollections(self, request: Credential, context: ServicerContext) -> pb.Collections:
        caller = self.authorizer.authenticate(request.token)
        return pb.Collections(items=self.authorizer.list_collections(caller))

    def ListTicketCollections(
        self, request: TicketClaim, context: ServicerContext
    ) -> pb.Collections:
        caller = self.authorizer.redeem_ticket(request)
        return pb.Collections(items=self.authorizer.list_collections(caller))

    def ListOwnedCollections(self, request: AccountRef, context: ServicerContext) -> pb.Collections:
        with self.database.read() as db:
            require_admin(identify_actor(db, request.actor))
            account = repository.get_account(db, request.account_id)
            return pb.Collections(items=queries.list_owned_collections(db, account.id))

    def ListAccountCollections(
        self, request: AccountRef, context: ServicerContext
    ) -> pb.Collections:
        with self.database.read() as db:
            require_operator(identify_actor(db, request.actor))
            account = repository.get_account(db, request.account_id)
            items = queries.list_account_collections(db, account.id, account.role)
            return pb.Collections(items=items)

    def ListAllCollections(self, request: Actor, context: ServicerContext) -> pb.Collections:
        with self.database.read() as db:
            require_operator(identify_actor(db, request))
            return pb.Collections(items=queries.list_shared_collections(db))

    def CreateCollection(
        self, request: pb.CreateCollectionRequest, context: ServicerContext
    ) -> Collection:
        return lifecycle.create_collection(self.database, request)

    def JoinCollection(self, request: pb.JoinRequest, context: ServicerContext) -> Collection:
        return invitations.join_collection(self.database, request)

    def RenameCollection(
        self, request: pb.RenameCollectionRequest, context: ServicerContext
    ) -> Collection:
        return lifecycle.rename_collection(self.database, request)

    def DeleteCollection(self, request: pb.CollectionRef, context: ServicerContext) -> Empty:
        lifecycle.delete_collection(self.database, self.eraser, request)
        self.wake_jobs()
        return Empty()

    def CreateInvitation(
        self, request: pb.CreateInvitationRequest, context: ServicerContext
    ) -> pb.Invitation:
        return invitations.create_invitation(self.database, request)

    def ListInvitations(
        self, request: pb.CollectionRef, context: ServicerContext
    ) -> pb.Invitations:
        with self.database.read() as db:
            return pb.Invitations(items=invitations.list_invitations(db, request))

    def RevokeInvitation(self, request: pb.InvitationRef, context: ServicerContext) -> Empty:
        invitations.revoke_invitation(self.database, request)
        return Empty()

    def ListMembers(self, request: pb.CollectionRef, context: ServicerContext) -> pb.Members:
        with self.database.read() as db:
            return pb.Members(items=membership.list_members(db, request))

    def UpdateMember(self, request: pb.UpdateMemberRequest, context: ServicerContext) -> pb.Member:
        if request.role == OWNER:
            return membership.transfer_ownership(self.database, self.check_quota, request.member)
        return membership.update_member(self.database, request)

    def RemoveMember(self, request: pb.MemberRef, context: ServicerContext) -> Empty:
        membership.remove_member(self.database, self.eraser, request)
        return Empty()
