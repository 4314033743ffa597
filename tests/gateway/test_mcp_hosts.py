import pydantic
import pytest

from pkb.common.settings import Settings
from pkb_gateway.routes.mcp import _is_allowed_host


def test_setting_allows_further_mcp_hosts():
    hosts = ("host.docker.internal:8000", "kb.example", "other.example", "")
    peers = {"gateway": "127.0.0.1:8000"}
    settings = Settings(peers=peers, mcp_allowed_hosts="Host.Docker.Internal, kb.example:8443,")
    assert [_is_allowed_host(host, settings) for host in hosts] == [True, True, False, False]
    assert not any(_is_allowed_host(host, Settings(peers=peers)) for host in hosts)


@pytest.mark.parametrize("value", ["*", "https://kb.example", "a.example b.example"])
def test_setting_rejects_anything_but_host_names(value):
    with pytest.raises(pydantic.ValidationError, match="host names"):
        Settings(mcp_allowed_hosts=value)
