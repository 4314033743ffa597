"""Serializes locators and evidence.

The models only document the JSON: the functions build it directly, which is much faster.
"""

from typing import Any, Literal

from pydantic import BaseModel, Field

from pkb.passage.v1 import passage_pb2

_REPEATED_FIELDS = frozenset(f.name for f in passage_pb2.Locator.DESCRIPTOR.fields if f.is_repeated)
# Protobuf does not distinguish an empty list from an absent one.
_LIST_FIELD_BY_KIND = {
    "markdown_section": "heading_path",
    "csv_rows": "columns",
    "mineru_section": "section_path",
    "html_section": "section_path",
}


class Locator(BaseModel):
    """A location in an original file. `kind` determines which fields are present."""

    kind: Literal[
        "text_lines",
        "markdown_section",
        "csv_rows",
        "json_pointer",
        "pdf_region",
        "image_region",
        "mineru_section",
        "notebook_cell",
        "html_section",
        "time_range",
    ]
    schema_version: int
    start_line: int | None = None
    end_line: int | None = None
    heading_path: list[str] | None = None
    start_row: int | None = None
    end_row: int | None = None
    columns: list[str] | None = None
    pointer: str | None = None
    page: int | None = None
    bbox: list[float] | None = Field(None, description="Left, top, right, bottom, in 0..1.")
    asset_id: str | None = None
    group_id: str | None = None
    section_path: list[str] | None = None
    slide: int | None = None
    sheet: str | None = None
    cell_range: str | None = None
    page_label: str | None = Field(None, description="The printed page number, if it differs.")
    cell: int | None = None
    chapter: int | None = None
    start_seconds: float | None = None
    end_seconds: float | None = None


class Evidence(BaseModel):
    evidence_text: str
    document_name: str
    section_path: list[str]
    locators: list[Locator]
    role: str | None = Field(None, description="Of a page region, if not that of its passage.")


def serialize_locator(locator: passage_pb2.Locator) -> dict[str, Any]:
    fields = {f.name: list(v) if f.name in _REPEATED_FIELDS else v for f, v in locator.ListFields()}
    if locator.kind in _LIST_FIELD_BY_KIND:
        fields.setdefault(_LIST_FIELD_BY_KIND[locator.kind], [])
    return fields


def serialize_evidence(evidence: passage_pb2.Evidence) -> dict[str, Any]:
    return {
        "evidence_text": evidence.evidence_text,
        "document_name": evidence.document_name,
        "section_path": list(evidence.section_path),
        "locators": [serialize_locator(locator) for locator in evidence.locators],
    } | ({"role": evidence.role} if evidence.role else {})
