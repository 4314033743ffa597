"""Converts the catalog's passages to search results."""

from pkb.passage.v1.passage_pb2 import Passage
from pkb.retrieval.v1.retrieval_pb2 import Result

# Joins the headings in `Result.section`.
SECTION_SEPARATOR = " / "


def copy_passage(passage: Passage, result: Result) -> None:
    """Set the fields of `result` that do not depend on a query."""
    chunk = passage.chunk
    result.content, result.role = chunk.content, chunk.role
    result.source, result.file_id = passage.source, passage.file_id
    result.chunk_id = passage.chunk_id
    result.path, result.document_id = passage.path, passage.document_id
    result.evidence.extend(chunk.evidence)
    result.header_lines.extend(chunk.header_lines)
    if chunk.section_path:
        result.section = SECTION_SEPARATOR.join(chunk.section_path)
    if chunk.evidence and chunk.evidence[0].locators:
        result.location.CopyFrom(chunk.evidence[0].locators[0])
