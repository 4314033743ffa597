import hashlib
import subprocess
import sys
from dataclasses import replace
from importlib import import_module

import pytest

from pkb_ingest.parsers import fingerprint
from pkb_ingest.parsers.registry import FORMATS

OCR = ["rapidocr", "pillow"]
HTML = ["chardet", "lxml", "tinycss2", "cssselect2"]
# For each group of formats: the parser id, its version, and the libraries in hash order. Changing
# a value makes a rebuild parse every stored file of those formats again.
FINGERPRINT_INPUTS = {
    ("pdf",): ("pdf", 1, ["pypdfium2", *OCR]),
    ("png", "jpeg", "webp"): ("picture", 1, OCR),
    ("doc", "docx", "rtf"): (
        "word",
        1,
        ["firecrawl-anydoc", "office-oxide", "lxml", "olefile", *OCR],
    ),
    ("ppt", "pptx"): ("slides", 1, ["firecrawl-anydoc", "office-oxide", "lxml", "olefile", *OCR]),
    ("xls", "xlsx"): ("sheets", 1, ["xlrd", "lxml", "olefile"]),
    ("html",): ("html", 1, HTML),
    ("webpage",): ("webpage", 1, HTML),
    ("epub",): ("epub", 1, HTML),
    ("ipynb",): ("notebook", 1, ["markdown-it-py", *HTML]),
    ("odt", "odp"): ("opendocument", 1, ["lxml", *OCR]),
    ("ods",): ("ods", 1, ["lxml"]),
    ("tex",): ("latex", 1, ["chardet", "pylatexenc"]),
    ("rst",): ("rst", 1, ["chardet", "docutils"]),
    ("srt", "vtt"): ("subtitles", 1, ["chardet"]),
    ("code",): ("code", 1, ["chardet", "pygments"]),
    ("tsv",): ("csv", 1, ["chardet"]),
    ("jsonl",): ("json", 1, ["chardet"]),
    ("csv",): ("csv", 1, ["chardet"]),
    ("txt",): ("text", 1, ["chardet"]),
    ("md",): ("markdown", 1, ["chardet", "markdown-it-py"]),
    ("json",): ("json", 1, ["chardet"]),
}
MINERU_FORMATS = {"pdf", "png", "jpeg", "webp", "doc", "docx", "ppt", "pptx", "xls", "xlsx"}
LOCATOR_SCHEMA_VERSION, CHUNKER_VERSION = 1, 3


@pytest.mark.parametrize("vision_enabled", [False, True])
@pytest.mark.parametrize("mineru_url", [None, "http://127.0.0.1:9"])
@pytest.mark.parametrize("format_id", FORMATS)
def test_fingerprint_hashes_the_pinned_inputs(
    make_source, monkeypatch, format_id, mineru_url, vision_enabled
):
    monkeypatch.setattr(fingerprint, "_get_installed_version", lambda library: library)
    options = replace(
        make_source("a.txt", "text").options,
        mineru_url=mineru_url,
        vision_enabled=vision_enabled,
        vision_model="model",
    )
    [(parser_id, version, libraries)] = (
        inputs for format_ids, inputs in FINGERPRINT_INPUTS.items() if format_id in format_ids
    )
    if mineru_url and format_id in MINERU_FORMATS:
        parser_id, version, libraries = "mineru", 1, []
    inputs = [format_id, parser_id, version, LOCATOR_SCHEMA_VERSION, CHUNKER_VERSION, *libraries]
    if uses_vision := vision_enabled and format_id in ("pdf", "png", "jpeg", "webp"):
        inputs.append("model")
    expected = hashlib.sha256(repr(inputs).encode()).hexdigest()[:16]
    expected += "-service" if uses_vision or parser_id == "mineru" else ""
    assert fingerprint.compute_parser_fingerprint(format_id, options) == expected


@pytest.mark.parametrize(
    "service", [{"mineru_url": "http://127.0.0.1:9"}, {"vision_enabled": True, "vision_model": "m"}]
)
def test_reparse_neither_calls_a_service_nor_discards_its_output(make_source, service):
    local = make_source("a.txt", "text").options
    remote = replace(local, **service)
    local_fingerprint = fingerprint.compute_parser_fingerprint("pdf", local)
    remote_fingerprint = fingerprint.compute_parser_fingerprint("pdf", remote)
    assert fingerprint.is_outdated("older", "pdf", local)
    assert fingerprint.is_outdated("older", "md", remote)
    assert not fingerprint.is_outdated(local_fingerprint, "pdf", local)
    assert not fingerprint.is_outdated(local_fingerprint, "pdf", remote)
    assert not fingerprint.is_outdated("older", "pdf", remote)
    assert not fingerprint.is_outdated(remote_fingerprint, "pdf", local)


def list_parser_modules():
    parsers = (parser for spec in FORMATS.values() for parser in (spec.parser, spec.remote_parser))
    return sorted({parser.module for parser in parsers if parser})


@pytest.mark.parametrize("module", list_parser_modules())
def test_parser_module_defines_parse(module):
    assert callable(import_module(module).parse)


def test_registry_and_its_users_import_no_parser_module():
    script = (
        "import sys\n"
        "from pkb_ingest.parsers import detection, fingerprint, registry, runner\n"
        "from pkb_ingest.parsers.text import preview\n"
        "print(*sys.modules)"
    )
    modules = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert "pkb_ingest.parsers.runner" in modules
    assert set(list_parser_modules()) & set(modules) == set()
