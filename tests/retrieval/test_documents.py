"""HTTP, gRPC, MCP and the Python client read the same Markdown, outline and page images."""

import base64
import io

import grpc
import pytest
from PIL import Image

from pkb.client import Client
from pkb.errors import PkbError
from pkb.retrieval.v1 import retrieval_pb2 as pb
from pkb.retrieval.v1.retrieval_pb2_grpc import RetrievalServiceStub
from testkit.member import KB
from testkit.polling import wait_until
from testkit.samples.pdfs import create_text_pdf
from testkit.samples.presentations import create_bees_pptx
from testkit.search_clients import call_tool, create_auth_headers, get_tool_result, open_channel

PAGES = [["The heron waits in the reeds."], ["The kingfisher dives at dawn."], []]
TABLE_SLIDE = "# Lifespans\n\n| Caste | Lives |\n|---|---|\n| Queen | five years |\n"


@pytest.fixture(scope="module")
def owner(server):
    return server.create_member()


@pytest.fixture(scope="module")
def pdf_id(owner):
    return owner.add_file("birds.pdf", create_text_pdf(PAGES), "week 1/birds.pdf")


@pytest.fixture(scope="module")
def slides_id(owner):
    return owner.add_file("bees.pptx", create_bees_pptx())


def call_rpc(server, token, method, request):
    with open_channel(server) as channel:
        call = getattr(RetrievalServiceStub(channel), method)
        return call(request, 60, create_auth_headers(token))


def test_http_serves_markdown_by_slide_and_by_section(owner, slides_id):
    url = f"{KB}/files/{slides_id}"
    outline = owner.http.get(f"{url}/outline").json()
    assert outline["page_count"] == 4
    assert [(s["title"], s["level"], s["location"]["slide"]) for s in outline["sections"]] == [
        ("Life in the hive", 1, 1),
        ("分工", 1, 3),
        ("Lifespans", 1, 4),
    ]
    response = owner.http.get(f"{url}/markdown")
    assert response.headers["content-type"] == "text/markdown; charset=utf-8"
    assert response.text.startswith("# Life in the hive\n") and response.text.endswith(TABLE_SLIDE)
    for params in ({"pages": "4"}, {"section": outline["sections"][-1]["id"]}):
        assert owner.http.get(f"{url}/markdown", params=params).text == TABLE_SLIDE
    error = owner.http.get(f"{url}/markdown?pages=5-6")
    assert (error.status_code, error.json()["detail"]) == (404, "bees.pptx ends at page 4.")
    assert owner.http.get(f"{url}/pages/1").json()["error_code"] == "slide_image_unavailable"


def test_search_result_has_path_ids_and_viewer_link(server, owner, pdf_id):
    result = owner.search("kingfisher")["results"][0]
    assert (result["path"], result["collection_id"]) == ("week 1/birds.pdf", owner.id)
    assert result["document_id"] == owner.get_file(pdf_id)["document_id"]
    assert result["url"] == f"{server.url}/app/#/library/{pdf_id}?chunk={result['chunk_id']}"


def test_mcp_reading_tools_send_their_content_once(server, owner, pdf_id, slides_id):
    document = call_tool(server, owner.token, "read_document", file_id=pdf_id)
    assert [block.text for block in document.content] == [
        "[p.1]\nThe heron waits in the reeds.\n[p.2]\nThe kingfisher dives at dawn.\n"
    ]
    outline = call_tool(server, owner.token, "get_outline", file_id=slides_id)
    assert outline.content[0].text.splitlines()[:2] == ["Pages: 4", "s1 # Life in the hive [p.1]"]
    page = call_tool(server, owner.token, "view_page", file_id=pdf_id, page=2)
    assert max(Image.open(io.BytesIO(base64.b64decode(page.content[0].data))).size) == 1600
    assert [result.structured_content for result in (document, outline, page)] == [None] * 3


def test_mcp_names_a_page_past_the_end_and_a_filter_without_matches(server, owner, pdf_id):
    for tool, name in (
        ("read_document", "pages"),
        ("view_page", "page"),
        ("read_passages", "page"),
    ):
        result = call_tool(server, owner.token, tool, file_id=pdf_id, **{name: 4})
        assert (result.is_error, result.content[0].text) == (True, "birds.pdf ends at page 3.")
    listing = get_tool_result(server, owner.token, "list_my_files", containing="week 9")
    assert listing["notices"] == ["filter_matched_no_file"]
    result = call_tool(server, owner.token, "retrieve_personal_knowledge", query="a", folder="x")
    assert '"notices":["filter_matched_no_file"]' in result.content[0].text


def test_grpc_and_python_client_list_and_read_files(server, owner, pdf_id, slides_id):
    listing = call_rpc(server, owner.token, "ListFiles", pb.ListFilesRequest(containing="WEEK"))
    assert [file.file_id for file in listing.files] == [pdf_id]
    request = pb.ReadDocumentRequest(file_id=slides_id, section="s3")
    assert (
        call_rpc(server, owner.token, "ReadDocument", request).markdown
        == "[p.4]\n# Lifespans\n\n|Caste|Lives|\n|---|---|\n|Queen|five years|\n"
    )
    image = call_rpc(server, owner.token, "ViewPage", pb.ViewPageRequest(file_id=pdf_id, page=1))
    with Client(server.url, owner.token) as client:
        assert [file["id"] for file in client.list_files("WEEK")] == [pdf_id]
        assert client.read_document(slides_id, pages=4) == TABLE_SLIDE
        assert client.get_outline(pdf_id) == {"page_count": 3, "sections": []}
        assert client.view_page(pdf_id, 1) == image.data
        with pytest.raises(PkbError, match="ends at page 3"):
            client.view_page(pdf_id, 4)


def test_other_user_cannot_read_a_document(server, bo, pdf_id):
    for route in ("markdown", "outline"):
        assert bo.http.get(f"{KB}/files/{pdf_id}/{route}").status_code == 404
    for collection_id in ("", "library", bo.id):
        requests = {
            "ReadDocument": pb.ReadDocumentRequest(file_id=pdf_id, collection_id=collection_id),
            "GetOutline": pb.GetOutlineRequest(file_id=pdf_id, collection_id=collection_id),
            "ViewPage": pb.ViewPageRequest(file_id=pdf_id, page=1, collection_id=collection_id),
        }
        for method, request in requests.items():
            for token, code in ((bo.token, "NOT_FOUND"), (None, "UNAUTHENTICATED")):
                with pytest.raises(grpc.RpcError) as raised:
                    call_rpc(server, token, method, request)
                assert raised.value.code().name == code


def test_corrupt_markdown_is_not_served_and_is_repaired(server, ada):
    file_id = ada.add_file("otters.md", "# Otters\n\nThey hold hands.\n")
    (path,) = (server.root / "artifacts" / ada.id / file_id).glob("*.chunks")
    path.write_bytes(path.read_bytes().replace(b"# Otters", b"# Odders"))
    url = f"{KB}/files/{file_id}/markdown"
    assert ada.http.get(url).json()["error_code"] == "file_being_repaired"
    wait_until(lambda: ada.http.get(url).text == "# Otters\n\nThey hold hands.\n")
    ada.delete_file(file_id)
    assert ada.http.get(url).status_code == 404
