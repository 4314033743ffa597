"""The XML parts of a docx, pptx or xlsx file, and the relationships between them."""

import posixpath
import zipfile
from typing import IO, NamedTuple
from urllib.parse import unquote
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from lxml import etree

from pkb_ingest.parsers.common.runs import PLAIN, Run, RunFormat, join_runs
from pkb_ingest.parsers.common.symbols import Script, decode_private_use_text

# In thousandths of a percent. Converters from PDF write smaller offsets for ordinary text.
_MIN_SCRIPT_OFFSET = 10_000


class Relationship(NamedTuple):
    # The last segment of the relationship type, such as "worksheet" or "comments".
    kind: str
    part: str


class OoxmlPackage:
    def __init__(self, archive: zipfile.ZipFile) -> None:
        self._archive = archive
        self._members = {
            _normalize_part_name(member.filename): member for member in archive.infolist()
        }

    def open(self, part: str) -> IO[bytes]:
        return self._archive.open(self._members[_normalize_part_name(part)])

    def get_member_name(self, part: str) -> str:
        return self._members[_normalize_part_name(part)].filename

    def get_size(self, part: str) -> int:
        return self._members[_normalize_part_name(part)].file_size

    def parse(self, part: str) -> Element:
        with self.open(part) as xml:
            return ElementTree.parse(xml).getroot()

    def read_relationships(self, part: str = "") -> dict[str, Relationship]:
        """Return the relationships of `part` by id, omitting those whose target is missing.

        The default `part` is the package root.
        """
        directory, name = posixpath.split(part)
        rels_part = posixpath.join(directory, "_rels", f"{name}.rels")
        relationships = {}
        for relationship in (
            self.parse(rels_part) if _normalize_part_name(rels_part) in self._members else ()
        ):
            target = posixpath.normpath(
                posixpath.join("/", directory, relationship.attrib["Target"])
            )
            if _normalize_part_name(target) in self._members:
                relationships[relationship.attrib["Id"]] = Relationship(
                    relationship.attrib["Type"].rpartition("/")[2], target
                )
        return relationships

    def find_related_parts(self, part: str, kind: str) -> list[str]:
        return [
            relationship.part
            for relationship in self.read_relationships(part).values()
            if relationship.kind == kind
        ]


def extract_paragraph_text(element: Element) -> str:
    """Return the text of a comment or shape, one line per paragraph."""
    return "\n".join(
        join_runs(map(read_drawing_run, paragraph.iterfind(".//{*}t/..")))
        for paragraph in element.iterfind(".//{*}p")
        # A shape with an equation is stored again with the equation in linear notation.
        if paragraph.find("{*}m") is None
    ).strip()


def read_drawing_run(run: Element | etree._Element) -> Run:
    """Return the text and format of a child of a DrawingML paragraph."""
    if str(run.tag).endswith("}br"):
        return "\n", PLAIN
    text = "".join(element.text or "" for element in run.iterfind("{*}t"))
    if (properties := run.find("{*}rPr")) is None:
        return text, PLAIN
    if (symbol := properties.find("{*}sym")) is not None:
        text = decode_private_use_text(symbol.get("typeface", ""), text)
    latin = properties.find("{*}latin")
    # Strict files write a percentage.
    offset = float(properties.get("baseline", "").replace("%", "e3") or 0)
    script: Script = "superscript" if offset > 0 else "subscript"
    return text, RunFormat(
        "" if latin is None else latin.get("typeface", ""),
        script if abs(offset) >= _MIN_SCRIPT_OFFSET else None,
        properties.get("strike", "noStrike") != "noStrike",
    )


def _normalize_part_name(part: str) -> str:
    return unquote(part).replace("\\", "/").lstrip("/").lower()
