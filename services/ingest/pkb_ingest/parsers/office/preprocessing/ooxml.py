"""Rewrites the XML parts of a docx or pptx file before a library converts it."""

import io
import re
import zipfile

from lxml import etree

from pkb_ingest.parsers.common.runs import render_runs
from pkb_ingest.parsers.office.ooxml_parts import OoxmlPackage, read_drawing_run

Element = etree._Element

_DRAWING_PART = re.compile(r"\w+/(diagrams/data|charts/chart)\d*\.xml")
_DRAWING_FORMAT = re.compile(rb'baseline="-?[1-9]|Strike"|"Symbol"|"Wingdings')


class PackageEditor(OoxmlPackage):
    def __init__(self, archive: zipfile.ZipFile) -> None:
        super().__init__(archive)
        self._rewritten_parts: dict[str, bytes] = {}

    def read(self, part: str) -> bytes:
        with self.open(part) as file:
            return file.read()

    def parse_editable(self, part: str) -> Element:
        parser = etree.XMLParser(
            resolve_entities=False,
            huge_tree=True,
            recover=True,
            remove_comments=True,
            remove_pis=True,
        )
        return etree.fromstring(self.read(part), parser)

    def replace_part(self, part: str, root: Element) -> None:
        self._rewritten_parts[self.get_member_name(part)] = etree.tostring(root, encoding="utf-8")

    def rewrite_diagrams_and_charts(self) -> None:
        for part in filter(_DRAWING_PART.fullmatch, self._archive.namelist()):
            if _DRAWING_FORMAT.search(self.read(part)):
                root = self.parse_editable(part)
                for paragraph in root.iter("{*}p"):
                    rewrite_drawing_runs(paragraph)
                self.replace_part(part, root)

    def serialize(self) -> bytes:
        with zipfile.ZipFile(output := io.BytesIO(), "w") as archive:
            for name in dict.fromkeys(self._archive.namelist()):
                archive.writestr(name, self._rewritten_parts.get(name) or self._archive.read(name))
        return output.getvalue()


def rewrite_drawing_runs(paragraph: Element) -> None:
    """Write the format of each run of a DrawingML `paragraph` into its text."""
    for child, text in zip(paragraph, render_runs(map(read_drawing_run, paragraph)), strict=True):
        for text_element in child.iterfind("{*}t"):
            text_element.text = text


def remove_element(element: Element) -> None:
    if (parent := element.getparent()) is not None:
        parent.remove(element)


def qualify_name(element: Element, name: str) -> str:
    """Return `name` in the namespace of `element`."""
    return f"{str(element.tag).rpartition('}')[0]}}}{name}"


def get_local_name(element: Element) -> str:
    return str(element.tag).rpartition("}")[2]
