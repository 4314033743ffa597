"""The supported formats: one `FormatSpec` each."""

from dataclasses import dataclass
from typing import Literal

from pkb_ingest.parsers.code.languages import LANGUAGE_BY_EXTENSION
from pkb_ingest.parsers.common.source import ParserOptions


@dataclass(frozen=True)
class ParserSpec:
    # An input of the parser fingerprint: changing it makes a rebuild parse the files again.
    id: str
    # The module that defines `parse`. It is imported only in a parser process.
    module: str
    # The distributions whose versions affect the output, in fingerprint order.
    libraries: tuple[str, ...] = ()
    # Whether `parse` seeks to a checkpoint instead of parsing up to it again.
    is_seekable: bool = False


@dataclass(frozen=True, kw_only=True)
class RemoteParserSpec(ParserSpec):
    # Replaces `FormatSpec.version` in the fingerprint.
    version: int


@dataclass(frozen=True, kw_only=True)
class DetectionRule:
    """How `detection` recognizes a format. A file matches if any one field does."""

    # A regular expression for the start of the file.
    signature: bytes | None = None
    # Bytes in the first KiB of a file that has one of the format's extensions.
    marker: bytes | None = None
    # A top-level directory of a ZIP container.
    zip_directory: bytes | None = None
    # A member of a ZIP container whose `mimetype` member holds the format's media type. It decides
    # together with the extension if another program has packed the container again.
    zip_member: bytes | None = None
    # The names of streams in an OLE container.
    ole_streams: tuple[str, ...] = ()
    # Any text, markup included, with one of these extensions.
    text_extensions: tuple[str, ...] = ()
    # HTML, XML or MHTML with one of these extensions.
    markup_extensions: tuple[str, ...] = ()
    # Text other than markup with one of these extensions.
    plain_text_extensions: tuple[str, ...] = ()


@dataclass(frozen=True, kw_only=True)
class FormatSpec:
    # Stored with each file, and an input of the parser fingerprint.
    id: str
    # Empty for source code, and for a format that is accepted only under the extension of another.
    extensions: tuple[str, ...]
    media_type: str
    # Decides the preview: a "text" file shows its source, and a "document" its passages.
    family: Literal["pdf", "image", "office", "document", "text"]
    detect: DetectionRule
    parser: ParserSpec
    # Increment it with any change to what `parser` yields: a rebuild then parses the files again.
    version: int
    # Replaces `parser` if the remote service is configured.
    remote_parser: RemoteParserSpec | None = None


_OOXML = "application/vnd.openxmlformats-officedocument"
_PACKAGE = "pkb_ingest.parsers"
_OCR = ("rapidocr", "pillow")
_OFFICE = ("firecrawl-anydoc", "office-oxide")
_PDF = ParserSpec("pdf", f"{_PACKAGE}.pdf", ("pypdfium2", *_OCR), is_seekable=True)
_IMAGE = ParserSpec("picture", f"{_PACKAGE}.image.parser", _OCR)
_WORD = ParserSpec("word", f"{_PACKAGE}.office.word", (*_OFFICE, "lxml", "olefile", *_OCR))
_SLIDES = ParserSpec("slides", f"{_PACKAGE}.office.slides", (*_OFFICE, "lxml", "olefile", *_OCR))
_SPREADSHEET = ParserSpec("sheets", f"{_PACKAGE}.office.spreadsheets", ("xlrd", "lxml", "olefile"))
_HTML_LIBRARIES = ("chardet", "lxml", "tinycss2", "cssselect2")
_HTML = ParserSpec("html", f"{_PACKAGE}.html.parser", _HTML_LIBRARIES)
_WEB_PAGE = ParserSpec("webpage", f"{_PACKAGE}.html.web_page", _HTML_LIBRARIES)
_EPUB = ParserSpec("epub", f"{_PACKAGE}.epub.parser", _HTML_LIBRARIES)
_OPENDOCUMENT = ParserSpec("opendocument", f"{_PACKAGE}.opendocument.documents", ("lxml", *_OCR))
_ODS = ParserSpec("ods", f"{_PACKAGE}.opendocument.spreadsheets", ("lxml",))
_NOTEBOOK = ParserSpec(
    "notebook", f"{_PACKAGE}.text.notebook", ("markdown-it-py", *_HTML_LIBRARIES)
)
_LATEX = ParserSpec("latex", f"{_PACKAGE}.latex.parser", ("chardet", "pylatexenc"))
_RST = ParserSpec("rst", f"{_PACKAGE}.text.restructured_text", ("chardet", "docutils"))
_SUBTITLES = ParserSpec("subtitles", f"{_PACKAGE}.text.subtitles", ("chardet",))
_CODE = ParserSpec("code", f"{_PACKAGE}.code.parser", ("chardet", "pygments"))
_CSV = ParserSpec("csv", f"{_PACKAGE}.text.csv", ("chardet",))
_TEXT = ParserSpec("text", f"{_PACKAGE}.text.plain_text", ("chardet",))
_MARKDOWN = ParserSpec("markdown", f"{_PACKAGE}.text.markdown", ("chardet", "markdown-it-py"))
_JSON = ParserSpec("json", f"{_PACKAGE}.text.json", ("chardet",))
_MINERU = RemoteParserSpec("mineru", f"{_PACKAGE}.remote.mineru", is_seekable=True, version=1)

# Not in EXTENSIONS, which clients collect from a directory without asking.
CODE_EXTENSIONS = tuple(LANGUAGE_BY_EXTENSION)


def _declare_text_format(extension: str, media_type: str, parser: ParserSpec) -> FormatSpec:
    return FormatSpec(
        id=extension,
        extensions=(extension,),
        media_type=media_type,
        family="text",
        detect=DetectionRule(text_extensions=(extension,)),
        parser=parser,
        version=1,
    )


def _declare_opendocument_format(extension: str, kind: str, parser: ParserSpec) -> FormatSpec:
    return FormatSpec(
        id=extension,
        extensions=(extension,),
        media_type=f"application/vnd.oasis.opendocument.{kind}",
        family="office",
        detect=DetectionRule(zip_member=b"content.xml"),
        parser=parser,
        version=1,
    )


_SPECS = (
    FormatSpec(
        id="pdf",
        extensions=("pdf",),
        media_type="application/pdf",
        family="pdf",
        detect=DetectionRule(signature=rb"\s*%PDF-", marker=b"%PDF-"),
        parser=_PDF,
        version=1,
        remote_parser=_MINERU,
    ),
    FormatSpec(
        id="doc",
        extensions=("doc",),
        media_type="application/msword",
        family="office",
        detect=DetectionRule(ole_streams=("WordDocument",)),
        parser=_WORD,
        version=1,
        remote_parser=_MINERU,
    ),
    FormatSpec(
        id="docx",
        extensions=("docx",),
        media_type=f"{_OOXML}.wordprocessingml.document",
        family="office",
        detect=DetectionRule(zip_directory=b"word"),
        parser=_WORD,
        version=1,
        remote_parser=_MINERU,
    ),
    FormatSpec(
        id="rtf",
        extensions=("rtf",),
        media_type="application/rtf",
        family="office",
        detect=DetectionRule(signature=rb"\s*\{\\rtf"),
        parser=_WORD,
        version=1,
    ),
    FormatSpec(
        id="ppt",
        extensions=("ppt",),
        media_type="application/vnd.ms-powerpoint",
        family="office",
        detect=DetectionRule(ole_streams=("PowerPoint Document",)),
        parser=_SLIDES,
        version=1,
        remote_parser=_MINERU,
    ),
    FormatSpec(
        id="pptx",
        extensions=("pptx",),
        media_type=f"{_OOXML}.presentationml.presentation",
        family="office",
        detect=DetectionRule(zip_directory=b"ppt"),
        parser=_SLIDES,
        version=1,
        remote_parser=_MINERU,
    ),
    FormatSpec(
        id="xls",
        extensions=("xls",),
        media_type="application/vnd.ms-excel",
        family="office",
        detect=DetectionRule(ole_streams=("Workbook", "Book")),
        parser=_SPREADSHEET,
        version=1,
        remote_parser=_MINERU,
    ),
    FormatSpec(
        id="xlsx",
        extensions=("xlsx",),
        media_type=f"{_OOXML}.spreadsheetml.sheet",
        family="office",
        detect=DetectionRule(zip_directory=b"xl"),
        parser=_SPREADSHEET,
        version=1,
        remote_parser=_MINERU,
    ),
    # What web sites export as .doc or .xls. Served as text/html, its scripts would run.
    FormatSpec(
        id="html",
        extensions=(),
        media_type="application/octet-stream",
        family="office",
        detect=DetectionRule(markup_extensions=("doc", "docx", "rtf", "xls", "xlsx")),
        parser=_HTML,
        version=1,
    ),
    FormatSpec(
        id="csv",
        extensions=("csv",),
        media_type="text/csv",
        family="text",
        detect=DetectionRule(text_extensions=("csv",), plain_text_extensions=("xls",)),
        parser=_CSV,
        version=1,
    ),
    FormatSpec(
        id="txt",
        extensions=("txt",),
        media_type="text/plain",
        family="text",
        detect=DetectionRule(text_extensions=("txt",), plain_text_extensions=("doc", "rtf")),
        parser=_TEXT,
        version=1,
    ),
    FormatSpec(
        id="md",
        extensions=("md",),
        media_type="text/markdown",
        family="text",
        detect=DetectionRule(text_extensions=("md",)),
        parser=_MARKDOWN,
        version=1,
    ),
    FormatSpec(
        id="json",
        extensions=("json",),
        media_type="application/json",
        family="text",
        detect=DetectionRule(text_extensions=("json",)),
        parser=_JSON,
        version=1,
    ),
    FormatSpec(
        id="png",
        extensions=("png",),
        media_type="image/png",
        family="image",
        detect=DetectionRule(signature=rb"\x89PNG\r\n"),
        parser=_IMAGE,
        version=1,
        remote_parser=_MINERU,
    ),
    FormatSpec(
        id="jpeg",
        extensions=("jpg", "jpeg"),
        media_type="image/jpeg",
        family="image",
        detect=DetectionRule(signature=rb"\xff\xd8\xff"),
        parser=_IMAGE,
        version=1,
        remote_parser=_MINERU,
    ),
    FormatSpec(
        id="webp",
        extensions=("webp",),
        media_type="image/webp",
        family="image",
        detect=DetectionRule(signature=rb"(?s)RIFF....WEBP"),
        parser=_IMAGE,
        version=1,
        remote_parser=_MINERU,
    ),
    _declare_opendocument_format("odt", "text", _OPENDOCUMENT),
    _declare_opendocument_format("odp", "presentation", _OPENDOCUMENT),
    _declare_opendocument_format("ods", "spreadsheet", _ODS),
    FormatSpec(
        id="epub",
        extensions=("epub",),
        media_type="application/epub+zip",
        family="document",
        detect=DetectionRule(zip_member=b"META-INF/container.xml"),
        parser=_EPUB,
        version=1,
    ),
    # Served as text/html, its scripts would run.
    FormatSpec(
        id="webpage",
        extensions=("html", "htm"),
        media_type="text/plain",
        family="document",
        detect=DetectionRule(text_extensions=("html", "htm")),
        parser=_WEB_PAGE,
        version=1,
    ),
    FormatSpec(
        id="ipynb",
        extensions=("ipynb",),
        media_type="application/x-ipynb+json",
        family="document",
        detect=DetectionRule(text_extensions=("ipynb",)),
        parser=_NOTEBOOK,
        version=1,
    ),
    _declare_text_format("tex", "text/plain", _LATEX),
    _declare_text_format("rst", "text/plain", _RST),
    _declare_text_format("srt", "text/plain", _SUBTITLES),
    _declare_text_format("vtt", "text/vtt", _SUBTITLES),
    _declare_text_format("tsv", "text/tab-separated-values", _CSV),
    _declare_text_format("jsonl", "application/jsonl", _JSON),
    # Served under its own media type, a script or style sheet could be loaded by a page.
    FormatSpec(
        id="code",
        extensions=(),
        media_type="text/plain",
        family="text",
        detect=DetectionRule(text_extensions=CODE_EXTENSIONS),
        parser=_CODE,
        version=1,
    ),
)

FORMATS = {spec.id: spec for spec in _SPECS}
EXTENSIONS = tuple(extension for spec in _SPECS for extension in spec.extensions)


def select_parser(format_id: str, options: ParserOptions) -> ParserSpec:
    """Return the format's remote parser if `options` enables it, otherwise its local parser."""
    spec = FORMATS[format_id]
    return spec.remote_parser if spec.remote_parser and options.mineru_url else spec.parser
