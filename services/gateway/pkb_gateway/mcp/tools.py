"""The MCP tools. A function's name is the tool's name, and its docstring is read by a model."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any

from pydantic import BaseModel, ConfigDict, Field

from pkb.common.rpc.protocol import create_auth_metadata
from pkb.common.text.page_markers import format_page_marker
from pkb.common.viewer_links import format_viewer_url
from pkb.document.v1.document_pb2 import PageImage, Section
from pkb.ingest.v1.ingest_pb2 import FileRef, NeighboursRequest
from pkb.retrieval.v1.retrieval_pb2 import (
    GetOutlineRequest,
    ListCollectionsRequest,
    ListFilesRequest,
    ReadDocumentRequest,
    StatsRequest,
    ViewPageRequest,
)
from pkb_gateway.backends import Ingest, Retrieval
from pkb_gateway.http.authorization import FileAccess
from pkb_gateway.schemas.passages import serialize_locator
from pkb_gateway.schemas.search import SearchQuery, serialize_search_result

# Sent both as structured content and as JSON text.
ToolResult = dict[str, Any]
# Sent once, without structured content: some clients give the model only that, and others both.
ToolContent = list[str | PageImage]

_MAX_OFFSET = 2**31 - 1
_FILE_FIELDS = ("file_id", "path", "status", "chunk_count", "uploaded_at")


@dataclass(frozen=True)
class ToolContext:
    """The caller, identified only by the request's token, and the stubs that tools use."""

    token: str
    base_url: str
    retrieval: Retrieval
    ingest: Ingest
    authorize_file: FileAccess

    @property
    def metadata(self) -> tuple[tuple[str, str]]:
        return create_auth_metadata(self.token)


class Arguments(BaseModel):
    model_config = ConfigDict(extra="forbid")


class ListFilesArguments(Arguments):
    containing: str = Field("", description="Only files whose path contains this, in any case.")
    offset: int = Field(0, ge=0, le=_MAX_OFFSET, description="How many files to skip.")
    collection_id: str | None = Field(None, description="From list_collections.")


class FileArguments(Arguments):
    file_id: str = Field(description="From a search result, or from list_my_files.")
    collection_id: str | None = Field(None, description="Optional: the file's collection.")


class ReadDocumentArguments(FileArguments):
    pages: str | int | None = Field(None, description='Only these pages or slides: "3-5", "1,4-6".')
    section: str | None = Field(None, description="Only this section: an id from get_outline.")
    cursor: str | None = Field(None, description="From the end of the previous result.")


class GetOutlineArguments(FileArguments):
    offset: int = Field(0, ge=0, le=_MAX_OFFSET, description="How many sections to skip.")


class ViewPageArguments(FileArguments):
    page: int = Field(1, ge=1, le=1_000_000, description="The page or slide, counted from 1.")


class ReadPassagesArguments(FileArguments):
    chunk_id: str | None = Field(None, description="The passage to read around.")
    page: int | None = Field(None, ge=1, le=1_000_000, description="Or a page or slide.")
    before: int = Field(1, ge=0, le=20, description="How many passages before it.")
    after: int = Field(3, ge=0, le=20, description="How many passages after it.")
    shared: bool = Field(False, description="Optional: true for a file of the shared library.")


async def retrieve_personal_knowledge(context: ToolContext, query: SearchQuery) -> ToolResult:
    """Search the user's own documents: their notes, papers, slides, tables and scans.

    Use it for anything that may be in their files. It matches meaning across Chinese and English,
    and exact names and codes. Ask one thing at a time. Passages come best first, and the nearest
    are returned even if none answers, so read them. Cite `source` with the page, slide, chapter,
    lines, cells or seconds in `location`, and give the user `url`, which opens the passage.
    `notices` says what was not found. If `degraded` is not empty, the search may have missed
    something. A `page_label` is the number printed on the page: cite it, but pass `page` to other
    tools. To search a course or a lab too, pass `collection_ids` from list_collections.
    """
    call = context.retrieval.RetrievePersonalKnowledge
    return serialize_search_result(
        await call(query.to_request(), metadata=context.metadata), context.base_url
    )


async def retrieve_knowledge(context: ToolContext, query: SearchQuery) -> ToolResult:
    """Search the shared library: the textbooks and references that the whole class or team has.

    It holds none of the user's own files; for those, use retrieve_personal_knowledge, which answers
    in the same form. If either could hold the answer, call both.
    """
    call = context.retrieval.RetrieveKnowledge
    return serialize_search_result(
        await call(query.to_request(), metadata=context.metadata), context.base_url
    )


async def get_knowledge_base_stats(context: ToolContext, _: Arguments) -> ToolResult:
    """Count the shared library's documents and passages, and name the models that search it."""
    call = context.retrieval.GetKnowledgeBaseStats
    stats = await call(StatsRequest(), metadata=context.metadata)
    fields = {field.name: getattr(stats, field.name) for field in stats.DESCRIPTOR.fields}
    return fields | {"reranker_model": stats.reranker_model or None, "config": dict(stats.config)}


async def list_collections(context: ToolContext, _: Arguments) -> ToolResult:
    """List the collections that the user can read: their own, their courses', and the library.

    Pass ids to retrieve_personal_knowledge as `collection_ids` to search those together, or one to
    list_my_files as `collection_id`.
    """
    call = context.retrieval.ListCollections
    listing = await call(ListCollectionsRequest(), metadata=context.metadata)
    return {
        "items": [
            {"id": item.id, "name": item.name, "kind": item.kind, "role": item.role}
            for item in listing.items
        ]
    }


async def list_my_files(context: ToolContext, arguments: ListFilesArguments) -> ToolResult:
    """List the user's own files, or those of `collection_id`, newest first, 100 at a time.

    Use it to see what they have, or to get a `file_id` to read or to search within. Only a file
    whose status is `ready` can be searched. If `next_offset` is not null, there are more.
    """
    request = ListFilesRequest(**arguments.model_dump())
    listing = await context.retrieval.ListFiles(request, metadata=context.metadata)
    return {
        "file_count": listing.file_count,
        "next_offset": listing.next_offset or None,
        "notices": list(listing.notices),
        "files": [
            {name: getattr(file, name) for name in _FILE_FIELDS}
            | ({"error": file.error} if file.error else {})
            for file in listing.files
        ],
    }


async def read_passages(context: ToolContext, arguments: ReadPassagesArguments) -> ToolResult:
    """Read the passages around one that a search found, or those at a page, with their locations.

    Use it when a passage is cut short or needs its context. For more than a few passages,
    read_document is cheaper. `ordinal` runs from 0 to one less than `chunk_count`.
    """
    collection = await context.authorize_file(arguments.file_id)
    response = await context.ingest.GetNeighbours(
        NeighboursRequest(
            file=FileRef(collection_id=collection.id, file_id=arguments.file_id),
            chunk_id=arguments.chunk_id or None,
            page=None if arguments.chunk_id else arguments.page,
            before=arguments.before,
            after=arguments.after,
        )
    )
    url = format_viewer_url(context.base_url, arguments.file_id, arguments.chunk_id or "")
    return {
        "source": response.passages[0].source if response.passages else None,
        "path": response.passages[0].path if response.passages else None,
        "url": url,
        "chunk_count": response.chunk_count,
        "passages": [
            {
                "chunk_id": passage.chunk_id,
                "ordinal": passage.ordinal,
                "section": " / ".join(passage.chunk.section_path) or None,
                "location": serialize_locator(passage.chunk.evidence[0].locators[0]),
                "content": passage.chunk.content,
            }
            for passage in response.passages
        ],
    }


async def read_document(context: ToolContext, arguments: ReadDocumentArguments) -> ToolContent:
    """Read a file as Markdown: all of it, some pages or slides, or one section.

    It is the cheapest way to read. A line such as [p.3] starts each page or slide. A long text
    comes in parts, each of which ends with the `cursor` of the next. For a book, call get_outline
    first. Figures are not included: look at them with view_page.
    """
    request = ReadDocumentRequest(
        file_id=arguments.file_id,
        pages="" if arguments.pages is None else str(arguments.pages),
        section=arguments.section,
        cursor=arguments.cursor,
        collection_id=arguments.collection_id,
    )
    excerpt = await context.retrieval.ReadDocument(request, metadata=context.metadata)
    if excerpt.next_cursor:
        cursor = excerpt.next_cursor
        return [f'{excerpt.markdown}\n[More follows. Repeat the call with cursor "{cursor}".]']
    return [excerpt.markdown or "[This part has no text. view_page shows a page as an image.]"]


async def get_outline(context: ToolContext, arguments: GetOutlineArguments) -> ToolContent:
    """List a file's sections, one on each line: its id, a # for each level, and its title.

    Pass an id to read_document as `section` to read only that part.
    """
    request = GetOutlineRequest(
        file_id=arguments.file_id, offset=arguments.offset, collection_id=arguments.collection_id
    )
    outline = await context.retrieval.GetOutline(request, metadata=context.metadata)
    lines = [f"Pages: {outline.page_count}"] if outline.page_count else []
    lines += map(_format_section, outline.sections)
    if outline.next_offset:
        lines.append(f"[More follows. Repeat the call with offset {outline.next_offset}.]")
    elif not outline.sections:
        lines.append(f"[The file has no {'more ' if arguments.offset else ''}sections.]")
    return ["\n".join(lines)]


async def view_page(context: ToolContext, arguments: ViewPageArguments) -> ToolContent:
    """Look at a PDF's page, a slide or an image file, for its figures, charts and formulas."""
    request = ViewPageRequest(
        file_id=arguments.file_id, page=arguments.page, collection_id=arguments.collection_id
    )
    image = await context.retrieval.ViewPage(request, metadata=context.metadata)
    return [image, f"Page {arguments.page} of {image.page_count}"]


def _format_section(section: Section) -> str:
    page = section.location.page or section.location.slide
    title = " ".join(section.title.split())
    marker = f" {format_page_marker(page, section.location.page_label)}" if page else ""
    return f"{section.id} {'#' * section.level} {title}{marker}"


Tool = Callable[[ToolContext, Any], Awaitable[ToolResult | ToolContent]]

TOOLS: dict[Tool, type[BaseModel]] = {
    retrieve_personal_knowledge: SearchQuery,
    retrieve_knowledge: SearchQuery,
    get_knowledge_base_stats: Arguments,
    list_collections: Arguments,
    list_my_files: ListFilesArguments,
    read_passages: ReadPassagesArguments,
    read_document: ReadDocumentArguments,
    get_outline: GetOutlineArguments,
    view_page: ViewPageArguments,
}


def abridge_result(tool_result: ToolResult) -> ToolResult:
    """Omit the fields that only cost a model tokens. `evidence` repeats `content`."""
    if "results" not in tool_result:
        return tool_result
    results = [
        _omit_fields(
            result,
            "evidence",
            "score_type",
            "highlights",
            "header_lines",
            "document_id",
            "collection_id",
        )
        for result in tool_result["results"]
    ]
    return _omit_fields(tool_result, "rankings") | {"results": results}


def _omit_fields(fields: ToolResult, *names: str) -> ToolResult:
    return {name: value for name, value in fields.items() if name not in names}
