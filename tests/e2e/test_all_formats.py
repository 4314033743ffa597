"""Each supported file type, from upload to a search result with the expected locator."""

import re

import pytest

from testkit.member import KB
from testkit.samples.formats import SAMPLES


@pytest.fixture(scope="module")
def uploaded_samples(server):
    """A user who has uploaded every sample, and the file id of each extension."""
    member = server.create_member("collector")
    ids = {
        extension: member.upload_file(sample.filename, sample.content())
        for extension, sample in SAMPLES.items()
    }
    member.wait_until_idle()
    return member, ids


@pytest.mark.parametrize("extension", SAMPLES)
def test_phrase_is_found_with_expected_locator(uploaded_samples, extension):
    member, ids = uploaded_samples
    sample = SAMPLES[extension]
    file = member.get_file(ids[extension])
    assert (file["status"], file["error"], file["warnings"]) == ("ready", None, [])
    [hit] = member.search(sample.phrase, top_k=1)["results"]
    # The legacy and the OOXML sample of a format have the same text, so one is a demoted duplicate.
    if hit["source"] in (f"{sample.filename}x", sample.filename.removesuffix("x")):
        [hit] = member.search(sample.phrase, top_k=1, file_ids=[ids[extension]])["results"]
    assert hit["source"] == sample.filename
    [evidence] = [it for it in hit["evidence"] if sample.phrase in it["evidence_text"]]
    [locator] = evidence["locators"]
    assert locator["schema_version"] == 1
    assert {field: locator.get(field) for field in sample.locator} == sample.locator


@pytest.mark.parametrize("extension", ["html", "htm", "epub", "ipynb", "odt", "rtf", "vtt", "py"])
@pytest.mark.parametrize("route", ["content", "download", "preview"])
def test_file_is_never_served_as_a_page_or_script(uploaded_samples, extension, route):
    member, ids = uploaded_samples
    response = member.http.get(f"{KB}/files/{ids[extension]}/{route}")
    assert response.status_code == 200
    assert not re.search("html|script|xml", response.headers["content-type"])
    assert response.headers["x-content-type-options"] == "nosniff"
    assert "sandbox" in response.headers["content-security-policy"]
    if route == "preview":
        assert SAMPLES[extension].phrase in response.text
