"""Types of the server's JSON responses. docs/http-api.md and `/openapi.json` define each field."""

from typing import Any, Literal, NotRequired, TypedDict

from pkb.common.search_limits import Role

Status = Literal["queued", "building", "ready", "failed"]
MemberRole = Literal["owner", "editor", "reader"]


class Translatable(TypedDict):
    error_code: str
    params: dict[str, Any]
    text: str


class File(TypedDict):
    id: str
    document_id: str
    sequence: int
    filename: str
    path: str
    media_type: str
    size_bytes: int
    sha256: str
    status: Status
    progress: float
    chunk_count: int
    index_count: int
    uploaded_at: str
    error: str | None
    error_code: str | None
    params: dict[str, Any] | None
    warnings: list[str]
    warning_messages: list[Translatable]
    stage: str | None
    stage_detail: str | None
    stage_message: Translatable | None
    queue_position: int | None


class Limits(TypedDict):
    max_file_bytes: int
    max_batch_files: int
    max_batch_bytes: int
    max_user_bytes: int
    max_user_files: int
    extensions: list[str]
    code_extensions: list[str]
    has_slide_images: bool


class State(TypedDict):
    collection_id: str
    file_count: int
    chunk_count: int
    index_count: int
    status: Literal["idle"] | Status
    progress: float
    updated_at: str | None
    error: str | None
    error_code: str | None
    params: dict[str, Any] | None
    rebuilding: bool
    pending_image_count: int
    used_bytes: int
    limits: Limits
    files: list[File]


class Accepted(TypedDict):
    id: str
    duplicate: bool
    outcome: Literal["added", "replacing", "duplicate", "retried", "restored", "copied"]


class Uploaded(State):
    accepted: list[Accepted]


class Locator(TypedDict, total=False):
    """`kind` decides which of the other fields are present."""

    kind: str
    schema_version: int
    start_line: int
    end_line: int
    heading_path: list[str]
    start_row: int
    end_row: int
    columns: list[str]
    pointer: str
    page: int
    bbox: list[float]
    asset_id: str
    group_id: str
    section_path: list[str]
    slide: int
    sheet: str
    cell_range: str
    page_label: str
    cell: int
    chapter: int
    start_seconds: float
    end_seconds: float


class Evidence(TypedDict):
    evidence_text: str
    document_name: str
    section_path: list[str]
    locators: list[Locator]
    role: NotRequired[str]


class Section(TypedDict):
    id: str
    title: str
    level: int
    location: Locator


class Outline(TypedDict):
    page_count: int | None
    sections: list[Section]


class TextRange(TypedDict):
    start: int
    end: int


class Result(TypedDict):
    rank: int
    score: float
    score_type: str
    content: str
    role: Role
    source: str
    path: str
    file_id: str
    document_id: str
    collection_id: str
    collection_name: str
    chunk_id: str
    url: str
    section: str | None
    location: Locator
    evidence: list[Evidence]
    highlights: list[TextRange]
    header_lines: list[int]


class Found(TypedDict):
    query: str
    result_count: int
    degraded: list[str]
    notices: list[str]
    results: list[Result]
    rankings: dict[str, list[str]]


class Turn(TypedDict):
    question: str
    answer: str


class Citation(TypedDict):
    collection_id: str
    file_id: str
    chunk_id: str
    source: str
    quote: str
    locators: list[Locator]


class Sentence(TypedDict):
    text: str
    is_supported: bool
    citations: list[Citation]


class Answer(TypedDict):
    query: str
    status: Literal["answered", "not_found"]
    mode: Literal["quoted", "generated"]
    degraded: list[str]
    notices: list[str]
    results: list[Result]
    sentences: list[Sentence]


class Collection(TypedDict):
    id: str
    name: str
    kind: Literal["personal", "shared", "library"]
    role: MemberRole
    member_count: int | None


class Invitation(TypedDict):
    """`code` and `url` are present only in a new one."""

    id: str
    role: MemberRole
    created_at: str
    expires_at: str
    code: NotRequired[str]
    url: NotRequired[str]


class Member(TypedDict):
    user_id: str
    username: str
    display_name: str | None
    role: MemberRole
    joined_at: str
