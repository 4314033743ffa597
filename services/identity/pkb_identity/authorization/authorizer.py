"""Answers `Authorize` and `ListCollections`."""

from pkb.common.cache import LruCache
from pkb.common.database.engine import Database
from pkb.identity.v1.identity_pb2 import (
    Action,
    Authorization,
    AuthorizeRequest,
    Caller,
    Collection,
    TicketClaim,
)
from pkb_identity.accounts import repository
from pkb_identity.authentication.credentials import CallerCache
from pkb_identity.authentication.token_signer import TokenSigner
from pkb_identity.authorization import policy
from pkb_identity.collections import queries

_MEMBERSHIP_CACHE_SIZE = 4096


class Authorizer:
    def __init__(self, database: Database, token_signer: TokenSigner) -> None:
        self._database, self._token_signer = database, token_signer
        self._callers = CallerCache(database)
        # By user id. An entry is valid until the next write, as in `CallerCache`.
        self._memberships = LruCache[str, tuple[int, list[Collection]]](_MEMBERSHIP_CACHE_SIZE)

    def authenticate(self, token: str) -> Caller:
        return self._callers.authenticate(token)

    def authenticate_with_collections(self, token: str) -> Caller:
        caller = self.authenticate(token)
        caller.readable_collection_ids[:] = [item.id for item in self.list_collections(caller)]
        return caller

    def redeem_ticket(self, claim: TicketClaim) -> Caller:
        with self._database.read() as db:
            return self._token_signer.redeem_ticket(db, claim.ticket, claim.subject)

    def authorize(self, request: AuthorizeRequest) -> Authorization:
        caller = self._identify_principal(request)
        readable = self.list_collections(caller)
        response = Authorization(caller=caller)
        for collection_id in dict.fromkeys(request.collection_ids or [caller.user_id]):
            collection = policy.select_collection(caller, readable, collection_id)
            policy.require_action(caller, collection, request.action)
            response.collections.append(collection)
        if request.action == Action.ACTION_WRITE and (owner_id := response.collections[0].owner_id):
            with self._database.read() as db:
                response.quota_collection_ids[:] = queries.list_quota_collection_ids(db, owner_id)
        return response

    def list_collections(self, caller: Caller) -> list[Collection]:
        write_count = self._database.write_count
        cached_write_count, collections = self._memberships.get(caller.user_id) or (None, [])
        if cached_write_count != write_count:
            with self._database.read() as db:
                collections = queries.list_account_collections(db, caller.user_id, caller.role)
            self._memberships.put(caller.user_id, (write_count, collections))
        return policy.apply_token_scope(caller, collections)

    def _identify_principal(self, request: AuthorizeRequest) -> Caller:
        if request.HasField("ticket"):
            return self.redeem_ticket(request.ticket)
        if request.HasField("user_id"):
            with self._database.read() as db:
                account = repository.get_account(db, request.user_id)
            return Caller(user_id=account.id, username=account.username, role=account.role)
        return self.authenticate(request.token)
