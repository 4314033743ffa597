"""Which account an identity logs in to, the signed flow, and device approval, in this process."""

import socket
import time

import pytest

from pkb.common.device_codes import derive_device_code
from pkb.common.settings import Settings, load_settings
from pkb.errors import PkbError
from pkb.identity.v1.sign_on_pb2 import FinishSignOnRequest
from pkb_identity.audit import log
from pkb_identity.authentication.credentials import hash_secret
from pkb_identity.sign_on import devices
from pkb_identity.sign_on.flow import create_flow, decode_flow, encode_flow
from pkb_identity.sign_on.manager import SignOnManager
from pkb_identity.sign_on.provider import ExternalIdentity
from testkit.member import PASSWORD
from tests.identity.test_roster import RosterStore, get_error_code


class SignOnStore(RosterStore):
    def sign_on(self, subject, claim="", token="", issuer="https://idp.example", **settings):
        """Return the username that a confirmed identity logs in to, or the error code."""
        manager = SignOnManager(self.database, self.login_manager, Settings(**settings), "key")
        identity = ExternalIdentity(issuer, subject, claim, "Chosen  Name")
        try:
            return manager.log_in_identity(identity, token and hash_secret(token), "").user.username
        except PkbError as error:
            return error.error_code


@pytest.fixture
def store(database):
    return SignOnStore(database)


def test_claim_links_one_subject_to_a_roster_account_and_voids_its_link(store):
    entry, _ = store.import_members(("s007", "Ada"), ("s008", "Bo"))
    assert store.sign_on("subject-1") == "sign_on_not_linked"
    assert store.sign_on("subject-1", "S007") == "s007"
    assert store.sign_on("subject-1", "s008") == "s007"
    assert store.sign_on("subject-2", "s007") == "sign_on_not_linked"
    assert store.sign_on("subject-1", issuer="https://other.example") == "sign_on_not_linked"
    assert get_error_code(store.activate, entry.activation_token) == "activation_token_invalid"
    profile = store.get_profile("s007")
    assert (profile.activated, profile.has_password, profile.display_name) == (True, False, "Ada")
    assert store.query_audit_log(log.list_logins).items[0].reason == "not_linked"


def test_claim_never_links_an_admin_or_an_account_that_no_roster_lists(store):
    store.create_account("root", admin=True)
    store.create_account("ada")
    store.import_members(("root", ""))
    for name in ("root", "ada"):
        assert store.sign_on(name, name, sso_create_accounts=True) == "sign_on_not_linked"
    store.import_members(("ada", ""))
    assert store.sign_on("ada", "ada") == "ada"


def test_activation_link_links_one_identity_until_a_password_reset(store):
    first, second = (entry.activation_token for entry in store.import_members(("1", ""), ("2", "")))
    assert [store.sign_on("ada", token=first), store.sign_on("ada")] == ["1", "1"]
    assert store.sign_on("bo", token=first) == "activation_token_invalid"
    assert store.sign_on("ada", token=second) == "sign_on_identity_taken"
    assert store.sign_on("bo", token=second) == "2"
    store.update_account(store.get_profile("1").id, password=PASSWORD)
    assert store.sign_on("ada") == "sign_on_not_linked"


def test_stranger_gets_an_account_only_if_the_operator_allows_it(store):
    assert store.sign_on("ada", "007") == "sign_on_not_linked"
    assert store.sign_on("ada", "007", sso_create_accounts=True) == "007"
    assert store.sign_on("bo", sso_create_accounts=True).startswith("user-")
    profile = store.get_profile("007")
    assert (profile.role, profile.display_name) == ("learner", "Chosen Name")


def test_flow_is_rejected_with_another_state_or_key_or_after_its_expiry():
    flow = create_flow("cas", "http://127.0.0.1/sso/callback", "")
    assert decode_flow(encode_flow(flow, "key"), "key", flow.state) == flow
    for encoded, state in [
        (encode_flow(flow, "key"), "状态"),
        (encode_flow(flow, "another key"), flow.state),
        (encode_flow(flow._replace(expires_at=time.time()), "key"), flow.state),
        ("", ""),
    ]:
        assert get_error_code(decode_flow, encoded, "key", state) == "sign_on_state_invalid"


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("OIDC_USERNAME_CLAIM", "preferred_username"),
        ("CAS_USERNAME_ATTRIBUTE", "displayName"),
        ("CAS_USERNAME_ATTRIBUTE", "mail"),
        ("OIDC_ISSUER", "https://idp.example"),
    ],
)
def test_user_chosen_claim_or_issuer_without_client_id_stops_the_start(monkeypatch, name, value):
    monkeypatch.setenv(f"PERSONAL_KB_{name}", value)
    with pytest.raises(PkbError, match=name):
        load_settings()


def test_device_gets_one_token_after_a_live_session_approves_it(store):
    clock_time, account_id = [0], store.create_account("ada")
    approvals = devices.DeviceApprovals(store.database, lambda: clock_time[0])
    session, code = store.login("ada"), derive_device_code("secret")
    api_token = store.create_token(account_id)
    assert get_error_code(approvals.approve_device, api_token, code) == "session_required"
    assert approvals.redeem_device("secret", "laptop") == ""

    approvals.approve_device(session, code)
    assert approvals.redeem_device(code, "laptop") == ""
    token = approvals.redeem_device("secret", "laptop")
    assert store.caller_cache.authenticate(token).username == "ada"
    assert approvals.redeem_device("secret", "laptop") == ""

    approvals.approve_device(session, code)
    clock_time[0] += devices.APPROVAL_TTL_SECONDS
    assert approvals.redeem_device("secret", "laptop") == ""

    approvals.approve_device(session, code)
    store.login_manager.logout(session)
    assert get_error_code(approvals.redeem_device, "secret", "laptop") == "credential_invalid"


@pytest.mark.parametrize("provider", ["oidc", "cas"])
def test_provider_outage_is_reported_as_such(provider):
    # A port that is bound but not listening refuses every connection.
    with socket.socket() as closed_socket:
        closed_socket.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{closed_socket.getsockname()[1]}"
        settings = Settings(oidc_issuer=url, oidc_client_id="pkb", cas_url=url)
        flow = create_flow(provider, f"{url}/sso/callback", "")
        parameters = {"state": flow.state, "code": "code", "ticket": "ST-1"}
        request = FinishSignOnRequest(flow=encode_flow(flow, "key"), parameters=parameters)
        error_code = get_error_code(
            SignOnManager(None, None, settings, "key").finish_sign_on, request
        )
    assert error_code == "sign_on_provider_unavailable"
