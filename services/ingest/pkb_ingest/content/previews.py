"""Streams originals, previews and page images. Renderings are never written to the root."""

import contextlib
import threading
from collections.abc import Iterator

from pkb.common.cache import LruCache
from pkb.common.rpc.protocol import STREAM_CHUNK_BYTES
from pkb.common.settings import MIB
from pkb.document.v1.document_pb2 import PageText
from pkb.errors import PkbError, Reason
from pkb.ingest.v1 import ingest_pb2 as pb
from pkb_ingest.catalog import files
from pkb_ingest.catalog.catalog import Catalog
from pkb_ingest.catalog.files import FileRow
from pkb_ingest.content.passages import PassageReader
from pkb_ingest.markdown.document import create_page_range_error
from pkb_ingest.parsers.registry import FORMATS
from pkb_ingest.parsers.text.preview import read_text_preview
from pkb_ingest.pipeline.parser_pool import ParserPool
from pkb_ingest.pipeline.parser_worker import read_pdf_page_text, render

MAX_PREVIEW_BYTES = 8 * MIB
MAX_TEXT_BYTES = 512 << 10
_CONVERSION_LOCK_TIMEOUT_SECONDS = 15
_SLIDE_CACHE_BYTES = 128 * MIB
_SLIDE_FORMATS = ("ppt", "pptx", "odp")
_TEXT_MEDIA_TYPE = "text/plain; charset=utf-8"


class PreviewStreamer:
    def __init__(self, catalog: Catalog, passages: PassageReader, parser_pool: ParserPool) -> None:
        self._catalog, self._passages, self._parser_pool = catalog, passages, parser_pool
        # Concurrent conversions could occupy every process and starve the page requests.
        self._conversion_lock = threading.Lock()
        # Presentations as PDF, by file id: a conversion takes seconds, and every slide needs it.
        self._slide_cache = LruCache[str, bytes](_SLIDE_CACHE_BYTES, len)

    def stream_original(self, ref: pb.FileRef, offset: int, length: int) -> Iterator[pb.ByteChunk]:
        file = self._get_file(ref)
        path = self._catalog.get_original_path(file.collection_id, file.id)
        if not (path.is_file() and path.stat().st_size == file.size_bytes):
            self._get_file(ref)  # Raises NOT_FOUND if the file was just deleted.
            raise PkbError(
                Reason.INTERNAL,
                "original_unavailable",
                t"The server's copy of {file.filename} is damaged or missing.",
            )
        with path.open("rb") as original:
            original.seek(offset)
            while data := original.read(min(length, STREAM_CHUNK_BYTES)):
                length -= len(data)
                yield pb.ByteChunk(data=data)

    def stream_preview(self, ref: pb.FileRef) -> Iterator[pb.ByteChunk]:
        self._passages.get_ready_file(ref)
        file = self._get_file(ref)
        family = FORMATS[file.format].family
        if family == "image":
            return _stream_bytes(*self._parser_pool.call(render, file, "render_image_preview"))
        if family == "text":
            text = self._parser_pool.call(read_text_preview, file, MAX_TEXT_BYTES)
            return _stream_bytes(text.encode(), _TEXT_MEDIA_TYPE)
        if family == "office" and (pdf := self._convert_to_pdf(file)):
            return _stream_bytes(pdf, "application/pdf")
        return _stream_bytes(self._read_passage_text(ref), _TEXT_MEDIA_TYPE)

    def stream_page(self, ref: pb.FileRef, page_number: int) -> Iterator[pb.ByteChunk]:
        file = self._get_file(ref)
        call = self._parser_pool.call
        if page_number < 1:
            raise PkbError(
                Reason.NOT_FOUND, "file_page_not_found", t"{file.filename} has no such page."
            )
        if file.format == "pdf":
            return _stream_bytes(*call(render, file, "render_pdf_page", page_number))
        if file.format in _SLIDE_FORMATS:
            self._passages.get_ready_file(ref)  # The parser has enforced the archive limits.
            pdf = self._get_slides_pdf(file)
            return _stream_bytes(*call(render, file, "render_slide", pdf, page_number))
        if FORMATS[file.format].family != "image":
            raise PkbError(
                Reason.NOT_FOUND,
                "file_has_no_page_images",
                t"{file.filename} has no page images: only PDFs, slides and images do.",
            )
        if page_number > 1:
            raise create_page_range_error(file.filename, 1)
        data, media_type = call(render, file, "render_image_preview")
        return _stream_bytes(data, media_type, page_count=1)

    def read_page_text(self, ref: pb.FileRef, page_number: int) -> PageText:
        file = self._get_file(ref)
        if file.format != "pdf":
            return PageText()
        return self._parser_pool.call(read_pdf_page_text, file, page_number)

    def _get_slides_pdf(self, file: FileRow) -> bytes:
        if not self._parser_pool.options.libreoffice_bin:
            raise PkbError(
                Reason.NOT_FOUND,
                "slide_image_unavailable",
                t"Slides cannot be shown as images: PERSONAL_KB_LIBREOFFICE_BIN is not set.",
            )
        if pdf := self._slide_cache.get(file.id):
            return pdf
        with self._acquire_conversion_lock():
            # A request for another slide may have converted the file meanwhile.
            converted: bytes = self._slide_cache.get(file.id) or self._parser_pool.call(
                render, file, "convert_office_to_pdf"
            )
            self._slide_cache.put(file.id, converted)
        return converted

    @contextlib.contextmanager
    def _acquire_conversion_lock(self) -> Iterator[None]:
        if not self._conversion_lock.acquire(timeout=_CONVERSION_LOCK_TIMEOUT_SECONDS):
            raise PkbError(
                Reason.UNAVAILABLE,
                "preview_converter_busy",
                t"LibreOffice is converting another file. Try again shortly.",
                retry_after=2,
            )
        try:
            yield
        finally:
            self._conversion_lock.release()

    def _get_file(self, ref: pb.FileRef) -> FileRow:
        with self._catalog.read() as db:
            return files.get(db, ref.collection_id, ref.file_id)

    def _convert_to_pdf(self, file: FileRow) -> bytes | None:
        """Return None if LibreOffice is absent, busy or fails, or the PDF is too large."""
        if not self._parser_pool.options.libreoffice_bin:
            return None
        try:
            with self._acquire_conversion_lock():
                pdf: bytes = self._parser_pool.call(render, file, "convert_office_to_pdf")
        except PkbError:
            return None
        return pdf if len(pdf) <= MAX_PREVIEW_BYTES else None

    def _read_passage_text(self, ref: pb.FileRef) -> bytes:
        text = bytearray()
        for batch in self._passages.stream_all(ref):
            for passage in batch.passages:
                text += f"{passage.chunk.content}\n\n".encode()
            if len(text) >= MAX_TEXT_BYTES:
                break
        return text[:MAX_TEXT_BYTES].decode(errors="ignore").encode()


def _stream_bytes(data: bytes, media_type: str, page_count: int = 0) -> Iterator[pb.ByteChunk]:
    yield pb.ByteChunk(data=data[:STREAM_CHUNK_BYTES], media_type=media_type, page_count=page_count)
    for offset in range(STREAM_CHUNK_BYTES, len(data), STREAM_CHUNK_BYTES):
        yield pb.ByteChunk(data=data[offset : offset + STREAM_CHUNK_BYTES])
