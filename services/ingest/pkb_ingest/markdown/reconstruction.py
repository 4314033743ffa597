"""Approximates a file's blocks from its chunks, for a chunk set that has no Markdown."""

from collections.abc import Iterable, Iterator

from pkb.ingest.v1.artifacts_pb2 import Block
from pkb.passage.v1.passage_pb2 import Chunk, Locator


def reconstruct_blocks(chunks: Iterable[Chunk]) -> Iterator[Block]:
    previous_path: list[str] = []
    for chunk in chunks:
        path = list(chunk.section_path)
        is_new_section, previous_path = path != previous_path, path
        # The chunk's first lines are the headings that it starts with, outermost first.
        heading_depth = 0 if is_new_section else len(path)
        offset, header, is_table = 0, "", chunk.role == "table"
        for evidence in chunk.evidence:
            text, locator = evidence.evidence_text, evidence.locators[0]
            start = max(chunk.content.find(text, offset), offset)
            # A table's header is in `content` only: no locator covers it.
            header = chunk.content[offset:start].strip() or (header if is_table else "")
            offset = start + len(text)
            while (title := text.partition("\n")[0]) in path[heading_depth:]:
                heading_depth = path.index(title, heading_depth) + 1
                yield Block(
                    text=title, role="heading", heading_path=path[:heading_depth], locator=locator
                )
                text = text.partition("\n")[2]
            if text:
                heading_depth = len(path)
                yield from _iter_body_blocks(chunk, text, header, locator)


def _iter_body_blocks(chunk: Chunk, text: str, header: str, locator: Locator) -> Iterator[Block]:
    def create_block(text: str, role: str, header: str = "") -> Block:
        path = chunk.section_path
        return Block(text=text, role=role, heading_path=path, locator=locator, table_header=header)

    if chunk.role != "table":
        yield create_block(f"{header}\n{text}" if header else text, chunk.role)
        return
    is_header_emitted = not header
    for line in text.split("\n"):
        if " | " in line and "\n" not in header:
            is_header_emitted = True
            yield create_block(line, "table", header)
        else:
            yield create_block(line if is_header_emitted else f"{header}\n{line}", "body")
            is_header_emitted = True
