"""Reads the package of an EPUB: its reading order, its table of contents and its members."""

import posixpath
import zipfile
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple
from urllib.parse import unquote

from lxml import etree

from pkb_ingest.parsers.html import loading

_XML_PARSER = etree.XMLParser(resolve_entities=False, recover=True)
_NCX_MEDIA_TYPE = "application/x-dtbncx+xml"


class ContentsEntry(NamedTuple):
    title: str
    # 1 for an entry at the top level.
    depth: int


class EpubPackage:
    def __init__(self, archive: zipfile.ZipFile) -> None:
        self._archive = archive
        # Books that were made on Windows spell their paths in any case.
        self._members = {member.filename.lower(): member for member in archive.infolist()}
        container = self._parse_xml("meta-inf/container.xml")
        package_path = resolve_url("", next(container.iter("{*}rootfile")).get("full-path", ""))
        package = self._parse_xml(package_path)
        items = {item.get("id"): item for item in package.iter("{*}item")}

        def get_path(item: etree._Element) -> str:
            return resolve_url(package_path, item.get("href", ""))

        navigation_paths = [
            get_path(item) for item in items.values() if "nav" in item.get("properties", "").split()
        ]
        spine = (items.get(reference.get("idref")) for reference in package.iter("{*}itemref"))
        # The content documents in reading order. A repeated one is read once.
        self.document_paths = [
            path
            for path in dict.fromkeys(
                get_path(item)
                for item in spine
                if item is not None and "ml" in item.get("media-type", "html")
            )
            if path not in navigation_paths
        ]
        entries = [entry for path in navigation_paths[:1] for entry in self._iter_nav_entries(path)]
        for item in items.values():
            if not entries and item.get("media-type") == _NCX_MEDIA_TYPE:
                entries = list(self._iter_ncx_entries(get_path(item)))
        # By document path, then by element id, which is empty for the start of the document.
        self.contents: dict[str, dict[str, list[ContentsEntry]]] = defaultdict(dict)
        for base_path, url, entry in entries:
            if entry.title:
                anchors = self.contents[resolve_url(base_path, url)]
                anchors.setdefault(unquote(url.partition("#")[2]), []).append(entry)

    def read_member(self, path: str) -> bytes:
        """Return the member at `path`, or nothing if the book has none."""
        return self._archive.read(self._members[path]) if path in self._members else b""

    def has_member(self, path: str) -> bool:
        return path in self._members

    def is_encrypted(self) -> bool:
        """Return whether the text is encrypted. Books without DRM also encrypt their fonts."""
        if not self.has_member("meta-inf/encryption.xml"):
            return False
        references = self._parse_xml("meta-inf/encryption.xml").iter("{*}CipherReference")
        paths = {resolve_url("", reference.get("URI", "")) for reference in references}
        return not paths.isdisjoint(self.document_paths)

    def _parse_xml(self, path: str) -> etree._Element:
        root = etree.fromstring(self.read_member(path).strip() or b"<empty/>", _XML_PARSER)
        return etree.Element("empty") if root is None else root

    def _iter_nav_entries(self, path: str) -> Iterator[tuple[str, str, ContentsEntry]]:
        root = loading.parse_tree(self.read_member(path).decode(errors="ignore"))
        lists = [] if root is None else list(root.iter("nav"))
        lists.sort(key=lambda element: "toc" not in element.get("epub:type", ""))
        for link in lists[0].iter("a") if lists else ():
            depth = sum(1 for _ in link.iterancestors("li")) or 1
            yield path, link.get("href", ""), ContentsEntry(_read_title(link), depth)

    def _iter_ncx_entries(self, path: str) -> Iterator[tuple[str, str, ContentsEntry]]:
        for point in self._parse_xml(path).iter("{*}navPoint"):
            label, content = point.find("{*}navLabel"), point.find("{*}content")
            if label is not None and content is not None:
                depth = sum(1 for _ in point.iterancestors("{*}navPoint")) + 1
                yield path, content.get("src", ""), ContentsEntry(_read_title(label), depth)


def resolve_url(base_path: str, url: str) -> str:
    """Return the lowercase member path that `url` names in the member at `base_path`."""
    path = posixpath.join(posixpath.dirname(base_path), unquote(url.partition("#")[0]))
    return posixpath.normpath(path).lstrip("/").lower()


def _read_title(element: etree._Element) -> str:
    return " ".join("".join(map(str, element.itertext())).split())
