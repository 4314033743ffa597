"""Serves the Markdown and the outline of a ready file."""

import contextlib
from collections.abc import Iterator

from pkb.common.rpc.protocol import STREAM_CHUNK_BYTES
from pkb.document.v1.document_pb2 import Excerpt, Outline
from pkb.ingest.v1 import ingest_pb2 as pb
from pkb_ingest.content.passages import PassageReader
from pkb_ingest.markdown.document import MarkdownDocument
from pkb_ingest.markdown.storage import open_markdown

_MEDIA_TYPE = "text/markdown; charset=utf-8"


class DocumentReader:
    def __init__(self, passages: PassageReader) -> None:
        self._passages = passages

    def stream_markdown(self, request: pb.MarkdownRequest) -> Iterator[pb.ByteChunk]:
        with self._open_document(request.file) as document:
            message = pb.ByteChunk(media_type=_MEDIA_TYPE, page_count=document.page_count)
            buffer = bytearray()
            for text in document.iter_text(
                document.select_segments(request.pages, request.section)
            ):
                if len(buffer) >= STREAM_CHUNK_BYTES:
                    message.data = bytes(buffer)
                    yield message
                    message, buffer = pb.ByteChunk(), bytearray()
                buffer += text.encode()
            message.data = bytes(buffer)
            yield message

    def read_excerpt(self, request: pb.MarkdownRequest) -> Excerpt:
        with self._open_document(request.file) as document:
            return document.read_excerpt(request.pages, request.section, request.cursor)

    def read_outline(self, request: pb.OutlineRequest) -> Outline:
        with self._open_document(request.file) as document:
            return document.read_outline(max(request.offset, 0), request.limit)

    @contextlib.contextmanager
    def _open_document(self, ref: pb.FileRef) -> Iterator[MarkdownDocument]:
        with self._passages.open_ready_file(ref) as (file, chunks):
            yield open_markdown(file.filename, file.chunk_set_id, chunks)
