"""Requests to a service on this machine never go through the environment's proxy."""

import pytest
from PIL import Image

from pkb.common.hosts import is_local_destination
from testkit.samples.images import encode_image
from testkit.samples.pdfs import create_text_pdf
from tests.ingest.pdf.mocks import MockVision, RequestRecorder


@pytest.fixture
def proxy(monkeypatch):
    with RequestRecorder() as recorder:
        for name in ("no_proxy", "NO_PROXY"):
            monkeypatch.delenv(name, raising=False)
        monkeypatch.setenv("http_proxy", recorder.url)
        yield recorder


def test_vision_request_to_loopback_bypasses_proxy(proxy, vision, parse_texts):
    photo = encode_image(Image.new("RGB", (64, 64), "red"), "jpg")
    assert parse_texts("kite.jpg", photo, **vision.options) == [MockVision.CAPTION]
    assert proxy.routes == []


def test_mineru_request_to_loopback_bypasses_proxy(proxy, mineru, parse_texts):
    assert parse_texts("a.pdf", create_text_pdf([["Kites"]]), mineru_url=mineru.url) == ["Kites"]
    assert proxy.routes == []


def test_request_to_remote_host_uses_proxy(proxy, get_parse_error):
    get_parse_error("a.pdf", create_text_pdf([["Kites"]]), mineru_url="http://mineru.invalid")
    assert proxy.routes == [("GET", "v1", "health"), ("GET", "health")]


def test_local_destinations_include_wildcard_and_abbreviated_addresses():
    local_hosts = ["127.0.0.1", "127.1", "[::1]", "::ffff:127.0.0.1", "0.0.0.0", "[::]"]
    local_hosts += ["LocalHost", "localhost.", "ocr.localhost"]
    remote_hosts = ["", "192.0.2.1", "localhost.example", "127.0.0.1.example", "2001:db8::1"]
    assert list(filter(is_local_destination, local_hosts + remote_hosts)) == local_hosts
