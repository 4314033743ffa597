import io
import random
import zipfile

import pytest

from pkb.errors import PkbError, Reason
from pkb_ingest.parsers import runner
from pkb_ingest.parsers.common import slicing
from pkb_ingest.parsers.fingerprint import compute_parser_fingerprint
from pkb_ingest.parsers.registry import CODE_EXTENSIONS, EXTENSIONS, FORMATS
from pkb_ingest.parsers.text.preview import read_text_preview
from testkit.samples.formats import SAMPLES

EXECUTABLE = b"\x7fELF\x02\x01\x01" + bytes(200)
HTML = "<!doctype html><html><body><script>alert(1)</script>Sign in</body></html>"


def create_plain_zip():
    with zipfile.ZipFile(output := io.BytesIO(), "w") as archive:
        archive.writestr("holiday/notes.txt", "Pack the tent")
    return output.getvalue()


def test_each_extension_and_source_code_have_a_sample():
    assert sorted(SAMPLES) == sorted([*EXTENSIONS, "py"])
    assert len(SAMPLES) == 30


def test_source_code_is_not_among_the_extensions_that_clients_collect():
    assert {"py", "c", "java", "js"} <= set(CODE_EXTENSIONS)
    assert set(CODE_EXTENSIONS).isdisjoint(EXTENSIONS)


@pytest.mark.parametrize("extension", EXTENSIONS)
def test_format_is_detected_with_uppercase_extension(make_source, extension):
    format_id = make_source(f"FILE.{extension.upper()}", SAMPLES[extension].content()).format
    assert format_id == {"jpg": "jpeg", "html": "webpage", "htm": "webpage"}.get(
        extension, extension
    )


@pytest.mark.parametrize(
    ("format_id", "name"),
    [
        ("png", "a.jpg"),
        ("docx", "a.doc"),
        ("doc", "a.docx"),
        ("xls", "a.csv"),
        ("ppt", "a.doc"),
        ("odt", "a.doc"),
        ("ods", "a.odt"),
        ("docx", "a.odt"),
        ("epub", "a.pdf"),
    ],
)
def test_content_takes_precedence_over_extension(make_source, format_id, name):
    assert make_source(name, SAMPLES[format_id].content()).format == format_id


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("setup.exe", EXECUTABLE, "not of a supported type"),
        ("pdf", "%PDF-1.7", "not of a supported type"),
        ("notes.pdf", EXECUTABLE, "it is a program"),
        ("notes.txt", b"MZ\x90\x00" + bytes(100), "it is a program"),
        ("notes.pdf", HTML, "it is a web page"),
        ("logo.png", '<svg onload="alert(1)"/>', "it is a web page"),
        ("notes.docx", "just words", "it is plain text"),
        ("notes.docx", create_plain_zip(), "it is an archive"),
        ("book.epub", create_plain_zip(), "it is an archive"),
        ("video.ts", random.Random(1).randbytes(4000), "binary data"),
        ("notes.txt", random.Random(1).randbytes(4000), "binary data"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 30 else "",
)
def test_unsupported_content_is_rejected_with_its_description(make_source, name, content, cause):
    with pytest.raises(PkbError, match=cause) as raised:
        make_source(name, content)
    assert raised.value.reason == Reason.UNSUPPORTED


@pytest.mark.parametrize(
    "name",
    [
        "page.doc",
        "page.xls",
        "page.txt",
        "page.md",
        "page.html",
        "page.htm",
        "page.rtf",
        "page.php",
        "page.js",
    ],
)
def test_html_never_gets_a_media_type_that_runs_scripts(make_source, name):
    media_type = FORMATS[make_source(name, HTML).format].media_type
    assert media_type in ("application/octet-stream", "text/plain", "text/markdown")


def test_fingerprint_depends_only_on_options_that_affect_chunks(make_source):
    def compute_fingerprints(**options):
        options = make_source("a.txt", "words", **options).options
        return {format_id: compute_parser_fingerprint(format_id, options) for format_id in FORMATS}

    default, with_mineru = (
        compute_fingerprints(),
        compute_fingerprints(mineru_url="http://127.0.0.1:9"),
    )
    assert compute_fingerprints(max_pages=7) == default
    assert with_mineru["pdf"] != default["pdf"]
    assert with_mineru["csv"] == default["csv"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "gb18030"])
def test_text_preview_ends_at_a_character_boundary(make_source, encoding):
    source = make_source("长文.txt", ("春天到了，燕子从南方飞回来。" * 500).encode(encoding))
    assert read_text_preview(source, 301) == ("春天到了，燕子从南方飞回来。" * 8)[:100]


def test_tsv_is_split_at_tabs_only(parse_blocks):
    [block] = parse_blocks("a.tsv", "Name, given, middle\tCity\nLee, Ann, B\tOslo\n")
    assert block.cells == ["Lee, Ann, B", "Oslo"]


def test_only_record_of_json_lines_has_an_index(parse_blocks):
    [block] = parse_blocks("a.jsonl", '{"a": 1}\n')
    assert block.locator.pointer == "/0"


@pytest.mark.parametrize(
    "extension", ["epub", "html", "ipynb", "tex", "rst", "srt", "odt", "odp", "ods", "py"]
)
def test_resumed_parser_yields_the_remaining_slices(make_source, monkeypatch, extension):
    monkeypatch.setattr(slicing, "_MAX_BLOCKS", 1)
    source = make_source(f"a.{extension}", SAMPLES[extension].content())
    first, *remaining = runner.parse_source(source)
    assert remaining
    assert list(runner.parse_source(source, first.resume)) == remaining
