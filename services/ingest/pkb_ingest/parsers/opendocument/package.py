"""Reads the members of an OpenDocument package. No link or external entity is loaded."""

import posixpath
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager

from lxml import etree

from pkb_ingest.parsers.common.guard import guard_source
from pkb_ingest.parsers.common.source import Source

_OASIS = "urn:oasis:names:tc:opendocument:xmlns"
# The prefixes of qualified names in lxml's notation.
OFFICE, STYLE, TEXT, TABLE, FORM, CHART, PRESENTATION = (
    f"{{{_OASIS}:{name}:1.0}}"
    for name in ("office", "style", "text", "table", "form", "chart", "presentation")
)
DRAW = f"{{{_OASIS}:drawing:1.0}}"
FO = f"{{{_OASIS}:xsl-fo-compatible:1.0}}"
SVG = f"{{{_OASIS}:svg-compatible:1.0}}"
# The extensions of LibreOffice.
LOEXT = "{urn:org:documentfoundation:names:experimental:office:xmlns:loext:1.0}"
FIELD = "{urn:openoffice:names:experimental:ooo-ms-interop:xmlns:field:1.0}"
XLINK = "{http://www.w3.org/1999/xlink}"
XML = "{http://www.w3.org/XML/1998/namespace}"

_XML_PARSER = etree.XMLParser(resolve_entities=False, huge_tree=True, remove_comments=True)


class Package:
    def __init__(self, archive: zipfile.ZipFile) -> None:
        self.archive, self._names = archive, set(archive.namelist())

    def read_member(self, name: str) -> bytes:
        """Return the member `name`, or nothing if the package has none."""
        name = posixpath.normpath(name)
        return self.archive.read(name) if name in self._names else b""

    def parse_member(self, name: str) -> etree._Element:
        return etree.fromstring(self.read_member(name) or b"<missing/>", _XML_PARSER)


@contextmanager
def open_package(source: Source) -> Iterator[Package]:
    with guard_source(source), zipfile.ZipFile(source.path) as archive:
        package = Package(archive)
        if b"encryption-data" in package.read_member("META-INF/manifest.xml"):
            raise ValueError("The package is encrypted.")
        archive.getinfo("content.xml")
        yield package


def get_count(element: etree._Element, attribute: str, default: int = 1) -> int:
    value = element.get(attribute)
    return int(value) if value and value.isdecimal() else default
