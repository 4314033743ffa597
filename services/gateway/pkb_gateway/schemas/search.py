"""The search request and result of HTTP and MCP. The result models only document the JSON."""

from collections.abc import Iterable
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from pkb.common import search_limits
from pkb.common.viewer_links import format_viewer_url
from pkb.retrieval.v1 import retrieval_pb2
from pkb_gateway.schemas.passages import Evidence, Locator, serialize_evidence, serialize_locator

SearchNotice = Literal["phrase_not_found", "filter_matched_no_file", "no_keyword_match"]


class SearchQuery(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True)

    query: str = Field(
        min_length=1,
        max_length=search_limits.MAX_QUERY_CHARACTERS,
        pattern=r"[^\s\x1c-\x1f]",
        description='A question or keywords, in any language. Put an exact phrase in "quotes".',
    )
    top_k: int = Field(
        search_limits.DEFAULT_TOP_K,
        ge=1,
        le=search_limits.MAX_TOP_K,
        description="How many passages.",
    )
    file_ids: list[str] | None = Field(
        None, max_length=search_limits.MAX_FILE_IDS, description="Only these files."
    )
    folder: str | None = Field(None, description="Only files under this folder.")
    roles: list[search_limits.Role] | None = Field(None, description="Only these kinds of passage.")
    collection_ids: list[str] | None = Field(
        None,
        min_length=1,
        max_length=search_limits.MAX_COLLECTION_IDS,
        description="The collections to search together, instead of the personal one.",
    )

    def to_request(self, path_collection_ids: Iterable[str] = ()) -> retrieval_pb2.RetrieveRequest:
        collection_ids = dict.fromkeys([*path_collection_ids, *(self.collection_ids or ())])
        return retrieval_pb2.RetrieveRequest(
            query=self.query,
            top_k=self.top_k,
            # An empty repeated field would mean no filter. No file has the id `none`.
            file_ids=["none"] if self.file_ids == [] else self.file_ids,
            folder=self.folder,
            roles=self.roles,
            collection_ids=collection_ids,
        )


class TextRange(BaseModel):
    """Offsets in UTF-16 units, from 0. `end` is exclusive."""

    start: int
    end: int


class SearchHit(BaseModel):
    rank: int
    score: float
    score_type: Literal["fusion", "rerank"]
    content: str
    source: str = Field(description="The file's name.")
    path: str = Field(description="The file's path in its collection.")
    file_id: str
    document_id: str
    collection_id: str
    collection_name: str
    chunk_id: str
    url: str = Field(description="Opens the passage in the web app.")
    section: str | None
    role: search_limits.Role
    location: Locator = Field(description="The first locator.")
    evidence: list[Evidence]
    highlights: list[TextRange] = Field(description="The parts of `content` that match the query.")
    header_lines: list[int] = Field(description="The 0-based lines that are a table's header.")


class Rankings(BaseModel):
    """The chunk ids that each retriever ranks on its own, best first."""

    dense: list[str]
    bm25_body: list[str]
    bm25_heading: list[str]


class SearchResult(BaseModel):
    query: str
    result_count: int
    degraded: list[str] = Field(description="Why the results may be incomplete.")
    notices: list[SearchNotice]
    results: list[SearchHit]
    rankings: Rankings


def serialize_search_result(
    response: retrieval_pb2.RetrieveResponse, base_url: str
) -> dict[str, Any]:
    """`base_url` is the address under which the caller reaches this server."""
    return {
        "query": response.query,
        "result_count": response.result_count,
        "degraded": list(response.degraded),
        "notices": list(response.notices),
        "results": [serialize_hit(result, base_url) for result in response.results],
        "rankings": {r: list(getattr(response.rankings, r)) for r in Rankings.model_fields},
    }


def serialize_hit(result: retrieval_pb2.Result, base_url: str) -> dict[str, Any]:
    return {
        "rank": result.rank,
        "score": result.score,
        "score_type": result.score_type,
        "content": result.content,
        "source": result.source,
        "path": result.path,
        "file_id": result.file_id,
        "document_id": result.document_id,
        "collection_id": result.collection_id,
        "collection_name": result.collection_name,
        "chunk_id": result.chunk_id,
        "url": format_viewer_url(base_url, result.file_id, result.chunk_id),
        "section": result.section or None,
        "role": result.role,
        "location": serialize_locator(result.location),
        "evidence": [serialize_evidence(evidence) for evidence in result.evidence],
        "highlights": [{"start": span.start, "end": span.end} for span in result.highlights],
        "header_lines": list(result.header_lines),
    }
