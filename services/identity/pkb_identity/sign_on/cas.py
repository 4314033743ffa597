"""The client of CAS protocol 3.0. It is imported at the first sign-on."""

from collections.abc import Mapping
from urllib.parse import urlencode
from xml.etree import ElementTree

import httpx

from pkb.common.http_client import create_http_client
from pkb.common.settings import Settings
from pkb_identity.sign_on.flow import Flow
from pkb_identity.sign_on.provider import (
    TIMEOUT_SECONDS,
    ExternalIdentity,
    create_rejection_error,
    create_unavailable_error,
)

_NAMESPACES = {"": "http://www.yale.edu/tp/cas"}
_NAME_ATTRIBUTES = ("displayName", "cn", "name")


class CasProvider:
    def __init__(self, settings: Settings) -> None:
        self._url = str(settings.cas_url).removesuffix("/login")
        self._username_attribute = settings.cas_username_attribute

    def create_login_url(self, flow: Flow) -> str:
        return f"{self._url}/login?{urlencode(_build_parameters(flow))}"

    def validate_response(self, flow: Flow, parameters: Mapping[str, str]) -> ExternalIdentity:
        query = _build_parameters(flow) | {"ticket": parameters.get("ticket", "")}
        try:
            with create_http_client(self._url, httpx.Timeout(TIMEOUT_SECONDS)) as http:
                response = http.get(f"{self._url}/p3/serviceValidate", params=query)
            root = ElementTree.fromstring(response.raise_for_status().text.strip())
        except (httpx.HTTPError, ElementTree.ParseError) as error:
            raise create_unavailable_error(error) from error
        users = root.findall("authenticationSuccess/user", _NAMESPACES)
        failure = root.find("authenticationFailure", _NAMESPACES)
        # A server that does not escape a ticket in its error text could be made to send both.
        if failure is not None or len(users) != 1 or not (user := (users[0].text or "").strip()):
            raise create_rejection_error("" if failure is None else failure.get("code", ""))

        def get_attribute(name: str | None) -> str:
            values = {
                (element.text or "").strip()
                for element in root.iterfind("authenticationSuccess/attributes/*", _NAMESPACES)
                if element.tag.rpartition("}")[2] == name
            }
            return values.pop() if len(values) == 1 else ""

        attribute = self._username_attribute
        return ExternalIdentity(
            self._url,
            user,
            user if attribute == "user" else get_attribute(attribute),
            next(filter(None, map(get_attribute, _NAME_ATTRIBUTES)), ""),
        )


def _build_parameters(flow: Flow) -> dict[str, str]:
    """CAS has no state parameter, but a ticket is valid for only one service URL."""
    service = {"service": f"{flow.callback_url}?state={flow.state}"}
    return service | {"renew": "true"} if flow.activation_hash else service
