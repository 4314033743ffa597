"""Accounts, API tokens, the audit log and the admin's overview."""

from pkb_gateway.routes.accounts import (
    audit,
    export,
    overview,
    owned_collections,
    roster,
    sign_on,
    tokens,
    users,
)

MODULES = (users, owned_collections, roster, sign_on, export, tokens, audit, overview)
