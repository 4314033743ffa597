"""Generates EPUB and OpenDocument files from markup."""

import io
import zipfile
from collections.abc import Mapping, Sequence

_OASIS = "urn:oasis:names:tc:opendocument:xmlns"
_OPENDOCUMENT_NAMESPACES = " ".join(
    f'xmlns:{prefix}="{uri}"'
    for prefix, uri in {
        **{
            name: f"{_OASIS}:{name}:1.0"
            for name in ("office", "style", "text", "table", "form", "presentation")
        },
        "draw": f"{_OASIS}:drawing:1.0",
        "fo": f"{_OASIS}:xsl-fo-compatible:1.0",
        "svg": f"{_OASIS}:svg-compatible:1.0",
        "xlink": "http://www.w3.org/1999/xlink",
    }.items()
)


def create_zip(media_type: str, members: Mapping[str, str | bytes]) -> bytes:
    with zipfile.ZipFile(output := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("mimetype", media_type, zipfile.ZIP_STORED)
        for name, content in members.items():
            archive.writestr(name, content)
    return output.getvalue()


def _create_xhtml(body: str) -> str:
    return (
        '<?xml version="1.0" encoding="utf-8"?>\n<html xmlns="http://www.w3.org/1999/xhtml" '
        'xmlns:epub="http://www.idpf.org/2007/ops"><head><title/>'
        f'<link rel="stylesheet" href="../book.css"/></head><body>{body}</body></html>'
    )


def create_epub(
    bodies: Sequence[str], contents: str = "", members: Mapping[str, str | bytes] | None = None
) -> bytes:
    """Return a book whose documents are `text/1.xhtml` and so on, under `book/`.

    `contents` holds the `li` elements of its navigation document, or the `navPoint`s of its NCX.
    """
    numbers = range(1, len(bodies) + 1)
    items = "".join(
        f'<item id="d{n}" href="text/{n}.xhtml" media-type="application/xhtml+xml"/>'
        for n in reversed(numbers)
    )
    spine = "".join(f'<itemref idref="d{n}"/>' for n in numbers)
    files = {f"book/text/{n}.xhtml": _create_xhtml(bodies[n - 1]) for n in reversed(numbers)}
    if "navPoint" in contents:
        items += '<item id="ncx" href="toc.ncx" media-type="application/x-dtbncx+xml"/>'
        files["book/toc.ncx"] = f"<ncx><navMap>{contents}</navMap></ncx>"
    elif contents:
        items += '<item id="nav" href="nav.xhtml" media-type="application/xhtml+xml" '
        items += 'properties="nav"/>'
        spine = f'<itemref idref="nav"/>{spine}'
        files["book/nav.xhtml"] = _create_xhtml(f'<nav epub:type="toc"><ol>{contents}</ol></nav>')
    files["book/package.opf"] = (
        '<package xmlns="http://www.idpf.org/2007/opf" version="3.0">'
        f"<manifest>{items}</manifest><spine>{spine}</spine></package>"
    )
    files["META-INF/container.xml"] = (
        '<container xmlns="urn:oasis:names:tc:opendocument:xmlns:container"><rootfiles>'
        '<rootfile full-path="book/package.opf"/></rootfiles></container>'
    )
    return create_zip("application/epub+zip", {**files, **(members or {})})


def create_opendocument(
    kind: str, body: str, styles: str = "", members: Mapping[str, str | bytes] | None = None
) -> bytes:
    """`kind` is "text", "presentation" or "spreadsheet". `styles` are the automatic styles."""
    content = (
        f"<office:document-content {_OPENDOCUMENT_NAMESPACES}>"
        f"<office:automatic-styles>{styles}</office:automatic-styles>"
        f"<office:body><office:{kind}>{body}</office:{kind}></office:body>"
        "</office:document-content>"
    )
    media_type = f"application/vnd.oasis.opendocument.{kind}"
    return create_zip(media_type, {"content.xml": content, **(members or {})})


def format_opendocument_table(name: str, rows: Sequence[Sequence[object]]) -> str:
    cell = "<table:table-cell><text:p>{}</text:p></table:table-cell>".format
    markup = "".join(
        f"<table:table-row>{''.join(map(cell, row))}</table:table-row>" for row in rows
    )
    return f'<table:table table:name="{name}">{markup}</table:table>'


def format_opendocument_slide(title: str, body: str, notes: str = "") -> str:
    frame = (
        '<draw:frame presentation:class="{}"><draw:text-box><text:p>{}</text:p></draw:text-box>'
        "</draw:frame>"
    ).format
    return (
        f"<draw:page>{frame('outline', body)}{frame('title', title)}"
        f"<presentation:notes>{frame('notes', notes)}</presentation:notes></draw:page>"
    )
