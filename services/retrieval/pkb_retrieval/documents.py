"""Lists and reads the files of one collection for agents."""

from pkb.document.v1.document_pb2 import Excerpt, Outline, PageImage
from pkb.ingest.v1 import ingest_pb2
from pkb.ingest.v1.ingest_pb2_grpc import IngestServiceStub
from pkb.retrieval.v1 import retrieval_pb2 as pb

_FILE_PAGE_SIZE = 100
_SECTION_PAGE_SIZE = 500


def list_files(
    ingest: IngestServiceStub, collection_id: str, request: pb.ListFilesRequest
) -> pb.FileList:
    state = ingest.GetState(ingest_pb2.StateRequest(collection_id=collection_id))
    files = [file for file in state.files if request.containing.casefold() in file.path.casefold()]
    start = max(request.offset, 0)
    end = start + _FILE_PAGE_SIZE
    return pb.FileList(
        collection_id=collection_id,
        file_count=len(files),
        next_offset=end if end < len(files) else None,
        notices=["filter_matched_no_file"] if request.containing and not files else [],
        files=[
            pb.File(
                file_id=file.id,
                document_id=file.document_id,
                path=file.path,
                status=file.status,
                chunk_count=file.chunk_count,
                uploaded_at=file.uploaded_at,
                error=file.error.text or None,
            )
            for file in files[start:end]
        ],
    )


def read_document(
    ingest: IngestServiceStub, file: ingest_pb2.FileRef, request: pb.ReadDocumentRequest
) -> Excerpt:
    return ingest.ReadExcerpt(
        ingest_pb2.MarkdownRequest(
            file=file, pages=request.pages, section=request.section, cursor=request.cursor
        )
    )


def get_outline(ingest: IngestServiceStub, file: ingest_pb2.FileRef, offset: int) -> Outline:
    return ingest.GetOutline(
        ingest_pb2.OutlineRequest(file=file, offset=offset, limit=_SECTION_PAGE_SIZE)
    )


def read_page_image(ingest: IngestServiceStub, file: ingest_pb2.FileRef, page: int) -> PageImage:
    messages = list(ingest.ReadPage(ingest_pb2.ReadPageRequest(file=file, page=page)))
    return PageImage(
        data=b"".join(message.data for message in messages),
        media_type=messages[0].media_type,
        page_count=messages[0].page_count,
    )
