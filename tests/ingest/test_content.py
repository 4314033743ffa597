import contextlib
import hashlib
import io
import random

import httpx
import psutil
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from starlette.exceptions import HTTPException

from pkb_gateway.http.ranges import parse_byte_range
from testkit.member import KB
from testkit.polling import wait_until
from testkit.samples.pdfs import create_text_pdf

TEXT = "梯度下降 follows the slope.\n".encode() + b"\n" * 3_000_000


@pytest.fixture(scope="module")
def owner(server):
    return server.create_member()


@pytest.fixture(scope="module")
def text_url(owner):
    return f"{KB}/files/{owner.add_file('第一课 (notes).txt', TEXT)}"


@pytest.fixture(scope="module")
def pdf_url(owner):
    pages = [["The heron stands in the shallows."], ["The kingfisher dives from a branch."]]
    return f"{KB}/files/{owner.add_file('birds.pdf', create_text_pdf(pages))}"


@pytest.mark.parametrize(
    ("route", "disposition"), [("content", "inline"), ("download", "attachment")]
)
def test_original_is_returned_unchanged_with_sandbox_headers(owner, text_url, route, disposition):
    response, head = owner.http.get(f"{text_url}/{route}"), owner.http.head(f"{text_url}/{route}")
    assert (response.content, head.content) == (TEXT, b"")
    expected = {
        "etag": f'"{hashlib.sha256(TEXT).hexdigest()}"',
        "content-length": str(len(TEXT)),
        "cache-control": "private, max-age=300",
        "vary": "Authorization",
        "x-content-type-options": "nosniff",
        "content-security-policy": "sandbox",
        "cross-origin-resource-policy": "same-origin",
        "content-disposition": f'{disposition}; filename="___ (notes).txt"; '
        "filename*=UTF-8''%E7%AC%AC%E4%B8%80%E8%AF%BE%20%28notes%29.txt",
    }
    for headers in (response.headers, head.headers):
        assert {name: headers[name] for name in expected} == expected


def test_single_byte_range_is_served(owner, text_url):
    def get_range(byte_range, **headers):
        return owner.http.get(f"{text_url}/content", headers={"Range": byte_range, **headers})

    part = get_range("bytes=13-19")
    assert (part.status_code, part.content) == (206, b"follows")
    assert part.headers["content-range"] == f"bytes 13-19/{len(TEXT)}"
    assert get_range("bytes=-2").content == b"\n\n"
    out_of_range = get_range(f"bytes={len(TEXT)}-")
    assert (out_of_range.status_code, out_of_range.headers["content-range"]) == (
        416,
        f"bytes */{len(TEXT)}",
    )
    assert [
        get_range(invalid_range).status_code
        for invalid_range in ("bytes=0-1,4-5", "bytes=5-1", "rows=1")
    ] == [400] * 3
    assert get_range("bytes=0-1", **{"If-Range": part.headers["etag"]}).status_code == 206
    assert get_range("bytes=0-1", **{"If-Range": '"another"'}).status_code == 200


@given(st.integers(0, 30), st.none() | st.integers(0, 30), st.integers(1, 20))
def test_byte_range_matches_python_slice(first, last, size):
    expected = list(range(size))[first : None if last is None else last + 1]
    header = f"bytes={first}-{'' if last is None else last}"
    if expected:
        assert list(parse_byte_range(header, size)) == expected
    else:
        with pytest.raises(HTTPException):
            parse_byte_range(header, size)


def test_ticket_is_valid_for_one_file_until_logout(server, ada):
    one, other = ada.add_file("one.txt", "The first."), ada.add_file("other.txt", "The second.")
    url = ada.http.post(f"{KB}/files/{one}/ticket").json()["url"]
    with httpx.Client(base_url=server.url, timeout=120, trust_env=False) as browser:
        assert browser.get(url).text == "The first."
        assert browser.get(url.replace(one, other)).status_code in (401, 404)
        ada.http.post("/api/auth/logout")
        assert browser.get(url).status_code == 401
    assert url.partition("ticket=")[2] not in server.log.read_text()


def test_cancelled_download_or_preview_releases_its_resources(server, ada, owner, text_url):
    file_id = ada.upload_file("blank.txt", b"The start.\n" + b"\n" * 40_000_000)
    ingest = psutil.Process(server.read_run_file()["pids"]["ingest"])

    def is_open():
        return any(file.path.endswith(file_id) for file in ingest.open_files())

    with ada.http.stream("GET", f"{KB}/files/{file_id}/download") as response:
        byte_chunks = response.iter_raw()
        assert next(byte_chunks).startswith(b"The start.")
        assert is_open()
    wait_until(lambda: not is_open(), 30)
    ada.delete_file(file_id)

    for _ in range(8):  # More requests than the pool has processes.
        with contextlib.suppress(httpx.ReadTimeout):
            owner.http.get(f"{text_url}/preview", timeout=httpx.Timeout(60, read=0.001))
    assert owner.http.get(f"{text_url}/preview").text.startswith("梯度下降")


def test_text_preview_is_limited_to_512_kib(owner, text_url, pdf_url):
    preview = owner.http.get(f"{text_url}/preview")
    assert preview.headers["content-type"] == "text/plain; charset=utf-8"
    assert preview.text.startswith("梯度下降") and len(preview.content) <= 512 << 10
    assert "The kingfisher dives" in owner.http.get(f"{pdf_url}/preview").text


def test_pdf_page_image_has_dark_pixels_at_the_result_bbox(owner, pdf_url):
    locator = owner.search("kingfisher")["results"][0]["evidence"][-1]["locators"][-1]
    response = owner.http.get(f"{pdf_url}/pages/{locator['page']}")
    assert (locator["page"], response.headers["x-page-count"]) == (2, "2")
    page = Image.open(io.BytesIO(response.content)).convert("L")
    dark_bbox = page.point(lambda shade: 255 * (shade < 128)).getbbox()
    relative_bbox = [edge / size for edge, size in zip(dark_bbox, page.size * 2, strict=True)]
    assert relative_bbox == pytest.approx(locator["bbox"], abs=0.01)
    assert [owner.http.get(f"{pdf_url}/pages/{n}").status_code for n in (0, 3)] == [404, 404]


def test_passage_is_returned_with_its_neighbours(ada):
    rng = random.Random(1)
    rows = [f"{n},sample {rng.randrange(10**9)},{rng.random():.4f}" for n in range(2, 120)]
    rows[78] = "80,basalt,0.5"
    file = ada.add_file("rocks.csv", "\n".join(["row,name,mass", *rows]))
    result = ada.search("basalt")["results"][0]
    params = {"around": result["chunk_id"], "before": 1, "after": 1}
    before, center, after = ada.http.get(f"{KB}/files/{file}/passages", params=params).json()[
        "passages"
    ]
    assert (center["chunk_id"], center["content"]) == (result["chunk_id"], result["content"])
    assert before["location"]["end_row"] < 80 < after["location"]["start_row"]
    assert ada.http.get(f"{KB}/files/{file}/passages?around=nothing").status_code == 404
