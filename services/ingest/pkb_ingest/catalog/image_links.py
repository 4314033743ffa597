"""An image file that a Markdown file displays takes the heading of the section that it is in.

Like a file's name, that heading is not stored in the image's chunks. It is added when they are
indexed or read, so it is erased with the Markdown file.
"""

import posixpath
from collections.abc import Collection, Mapping, Sequence
from urllib.parse import unquote, urlsplit

import sqlalchemy as sa

from pkb.errors import PkbError
from pkb.passage.v1.passage_pb2 import Chunk
from pkb_ingest.catalog import journal
from pkb_ingest.parsers.registry import FORMATS
from pkb_ingest.tables import files, image_links, index_entries
from pkb_ingest.uploads.names import normalize_path

IMAGE_FORMATS = frozenset(spec.id for spec in FORMATS.values() if spec.family == "image")
_MAX_URL_LENGTH = 4096
_LINKS = image_links.c
_FILE_LINKS = (
    sa.select(_LINKS.url, _LINKS.heading_path)
    .where(_LINKS.file_id == sa.bindparam("file"))
    .order_by(_LINKS.ordinal)
)
# The link in the oldest file comes last, and so wins in a dict.
_HEADING_PATHS = (
    sa.select(_LINKS.image_path, _LINKS.heading_path)
    .join(files, files.c.id == _LINKS.file_id)
    .where(_LINKS.collection_id == sa.bindparam("collection"))
    .order_by(files.c.sequence.desc(), _LINKS.ordinal.desc())
)

# The heading path of the first section that displays each URL.
type ImageLinks = Mapping[str, Sequence[str]]


def resolve_image_path(markdown_path: str, url: str) -> str:
    """Return the path in the collection that `url` names, or "" if it points elsewhere."""
    try:
        parts = urlsplit(url)
        relative_path = unquote(parts.path).replace("\\", "/")
        path = posixpath.normpath(posixpath.join(posixpath.dirname(markdown_path), relative_path))
        return "" if parts.scheme or parts.netloc else normalize_path(path)
    except ValueError, PkbError:
        return ""


def list_heading_paths(
    db: sa.Connection, collection_id: str, image_path: str | None = None
) -> dict[str, list[str]]:
    """Return the heading path of each linked image path, or only that of `image_path`."""
    conditions = [] if image_path is None else [_LINKS.image_path == image_path]
    rows = db.execute(_HEADING_PATHS.where(*conditions), {"collection": collection_id})
    return {row.image_path: row.heading_path for row in rows}


def add_heading_path(chunk: Chunk, heading_path: Sequence[str]) -> Chunk:
    """Put `heading_path` before the headings that `chunk` has of its own, and return `chunk`."""
    if heading_path:
        for section_path in (chunk.section_path, *(it.section_path for it in chunk.evidence)):
            section_path[:] = [*heading_path, *section_path]
    return chunk


def list_links(db: sa.Connection, file_id: str) -> ImageLinks:
    return {row.url: row.heading_path for row in db.execute(_FILE_LINKS, {"file": file_id})}


def replace_links(
    db: sa.Connection, collection_id: str, file_id: str, path: str, links: ImageLinks
) -> None:
    """Store `links` for the file at `path`, and index the images again whose heading changes."""
    if not (links or list_links(db, file_id)):
        return
    before = list_heading_paths(db, collection_id)
    db.execute(image_links.delete().where(_LINKS.file_id == file_id))
    if rows := [
        {
            "file_id": file_id,
            "ordinal": ordinal,
            "collection_id": collection_id,
            "url": url,
            "image_path": resolve_image_path(path, url),
            "heading_path": list(heading_path),
        }
        for ordinal, (url, heading_path) in enumerate(links.items())
        if len(url) <= _MAX_URL_LENGTH and url.isprintable()
    ]:
        db.execute(image_links.insert(), rows)
    after = list_heading_paths(db, collection_id)
    _reindex_images(
        db, collection_id, {it for it in before | after if before.get(it) != after.get(it)}
    )


def _reindex_images(db: sa.Connection, collection_id: str, paths: Collection[str]) -> None:
    entries = index_entries.c
    query = (
        sa.select(entries.file_id, entries.generation, files.c.path)
        .join(files, files.c.id == entries.file_id)
        .where(entries.collection_id == collection_id, files.c.format.in_(IMAGE_FORMATS))
    )
    for file_id, generation, path in db.execute(query).all() if paths else []:
        if path in paths:
            sequence = journal.append_put(db, collection_id, generation, file_id)
            key = (entries.file_id == file_id, entries.generation == generation)
            db.execute(index_entries.update().where(*key), {"pending_sequence": sequence})
