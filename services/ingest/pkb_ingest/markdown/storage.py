"""Opens the Markdown of a chunk set."""

from pkb_ingest.artifacts.chunks import ChunkSetReader
from pkb_ingest.markdown.document import MarkdownDocument
from pkb_ingest.markdown.reconstruction import reconstruct_blocks
from pkb_ingest.markdown.segments import iter_markdown_records


def open_markdown(filename: str, chunk_set_id: str, chunks: ChunkSetReader) -> MarkdownDocument:
    """The result is valid while `chunks` is open."""
    if record_count := chunks.count_markdown_records():
        version = f"{chunk_set_id[:4]}{record_count:x}"
        return MarkdownDocument(filename, version, chunks.read_markdown_record, record_count)
    # An older chunk set is served this way until its file is parsed again.
    blocks = reconstruct_blocks(chunks[ordinal] for ordinal in range(len(chunks)))
    records = list(iter_markdown_records(blocks, page_count=0))
    return MarkdownDocument(filename, chunk_set_id[:4], records.__getitem__, len(records))
