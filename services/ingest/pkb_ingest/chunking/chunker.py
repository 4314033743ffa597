"""Groups the blocks of any format into chunks. Sizes are in `estimate_tokens` units."""

import re
from collections import Counter
from collections.abc import Container, Iterable, Iterator
from dataclasses import dataclass
from itertools import pairwise

from pkb.common.text.language import ends_sentence
from pkb.common.text.sentences import estimate_tokens, split_text, truncate_text
from pkb.ingest.v1.artifacts_pb2 import Block
from pkb.passage.v1.passage_pb2 import Chunk, Evidence, Locator
from pkb_ingest.parsers.common import locators

# Increment it with any change to the chunks or to the embedded text.
VERSION = 3

# A chunk is filled up to TARGET_CHUNK_TOKENS. It may grow to MAX_CHUNK_TOKENS to avoid splitting a
# paragraph, row or sentence, or to absorb a remainder below MIN_CHUNK_TOKENS. MAX_CHUNK_TOKENS plus
# MAX_CONTEXT_TOKENS fits a context window of 512 tokens.
TARGET_CHUNK_TOKENS = 300
MAX_CHUNK_TOKENS = 420
MIN_CHUNK_TOKENS = 60
MAX_CONTEXT_TOKENS = 60
MAX_HEADER_TOKENS = 200
_WINDOW_LENGTH = 1 << 16

# A search can filter by role, so blocks of these roles share no chunk with other text.
_ISOLATED_ROLES = ("note", "reference", "contents")
# A URL (group 1 is its host, which is kept), or a leader of dots or dashes before a page number or
# a form field.
_FILLER = re.compile(r"https?://([\w.-]+)[!#-&*-;=?-Z_a-z~]*|([._…·=-])(?: ?\2){3,}+", re.ASCII)
_LETTER = re.compile(r"[^\W\d_]")


def chunk_blocks(blocks: Iterable[Block]) -> Iterator[Chunk]:
    # `previous` is held back so that it can absorb a short remainder of its section.
    previous, builder = _ChunkBuilder(), _ChunkBuilder()
    for block in _truncate_table_headers(blocks):
        continues_sentence = builder.is_sentence_continued_by(block)
        if builder.should_end_before(block, continues_sentence):
            yield from _flush_builders(previous, builder)
            previous, builder = _ChunkBuilder(), _ChunkBuilder()
        text = block.text  # Each access to a protobuf string copies it.
        size = estimate_tokens(text)
        max_text_size = MAX_CHUNK_TOKENS - _estimate_header_size(block) - 1
        parts: Iterable[str] = [text]
        if continues_sentence or size > max_text_size - builder.lead_in_size:
            parts = split_text(text, max_text_size, by_lines=block.role == "code")
        starts_new_chunk = (
            not continues_sentence
            and builder.size + max(size, block.record_size) > TARGET_CHUNK_TOKENS
        )
        line_offset = 0
        for part in parts:
            limit = (
                MAX_CHUNK_TOKENS
                if continues_sentence or builder.lead_in_size
                else 0
                if starts_new_chunk
                else TARGET_CHUNK_TOKENS
            )
            if builder.fragments and builder.compute_size_with(block, part) > limit:
                yield from _flush_builders(previous)
                previous, builder = builder, _ChunkBuilder()
            builder.add_text(block, part, line_offset, len(text))
            line_offset += part.count("\n")
            continues_sentence = starts_new_chunk = False
    yield from _flush_builders(previous, builder)


def estimate_min_chunk_count(blocks: Iterable[Block]) -> float:
    """Return a cheap lower bound on the number of chunks that `blocks` add to a file."""
    body_blocks = [block for block in blocks if block.role != "heading" and block.text.strip()]
    section_count = sum(a.heading_path != b.heading_path for a, b in pairwise(body_blocks))
    return max(
        section_count,
        sum(_count_non_space_tokens(block.text) for block in body_blocks) / MAX_CHUNK_TOKENS,
    )


def _count_non_space_tokens(text: str) -> float:
    """Count one window at a time: a list of all words takes ten times the size of `text`."""
    windows = (
        text[start : start + _WINDOW_LENGTH] for start in range(0, len(text), _WINDOW_LENGTH)
    )
    return sum(estimate_tokens("".join(window.split())) for window in windows)


def build_embedding_text(chunk: Chunk) -> str:
    """Return the text to embed: the nearest headings, then the content without filler.

    Headings that start the content are not repeated. Embedding dominates a build's time, and
    keyword search still finds what is omitted here.
    """
    leading_lines = chunk.content.split("\n", len(chunk.section_path))[: len(chunk.section_path)]
    context = ""
    for heading in reversed([h for h in chunk.section_path if h not in leading_lines]):
        candidate = (
            f"{heading} / {context}" if context else truncate_text(heading, MAX_CONTEXT_TOKENS)
        )
        if estimate_tokens(candidate) > MAX_CONTEXT_TOKENS:
            break
        context = candidate
    text = _FILLER.sub(lambda filler: filler[1] or " ", chunk.content)
    if chunk.role == "table":
        text = _extract_table_words(text, chunk.header_lines) or truncate_text(
            text, MIN_CHUNK_TOKENS
        )
    return f"{context}\n{text}" if context else text


def _extract_table_words(text: str, header_lines: Container[int]) -> str:
    """Return each distinct cell that contains a letter: numbers add little to an embedding.

    Each of `header_lines` has a word once, because its columns repeat the name of their group.
    """
    seen, lines = set(), []
    for index, line in enumerate(text.split("\n")):
        cells = dict.fromkeys(cell.strip() for cell in line.split("|"))
        if words := [cell for cell in cells if cell not in seen and _LETTER.search(cell)]:
            row = " ".join(words)
            lines.append(" ".join(dict.fromkeys(row.split())) if index in header_lines else row)
            seen.update(words)
    return "\n".join(lines)


def _truncate_table_headers(blocks: Iterable[Block]) -> Iterator[Block]:
    """Yield the non-blank blocks, with table headers truncated to MAX_HEADER_TOKENS.

    A truncated header is first yielded once in full, as a block of its own.
    """
    header = truncated_header = ""
    for block in blocks:
        if not block.text.strip():
            continue
        if block.table_header != header:
            header, truncated_header = (
                block.table_header,
                truncate_text(block.table_header, MAX_HEADER_TOKENS),
            )
            if truncated_header != header:
                yield _copy_block(block, header, "")
        yield (
            block
            if truncated_header == header
            else _copy_block(block, block.text, truncated_header)
        )


def _copy_block(block: Block, text: str, header: str) -> Block:
    return Block(
        text=text,
        role=block.role,
        heading_path=block.heading_path,
        locator=block.locator,
        table_header=header,
    )


def _estimate_header_size(block: Block) -> float:
    return estimate_tokens(block.table_header) + 1 if block.table_header else 0


@dataclass
class _Fragment:
    """The part of one block that belongs to one chunk."""

    block: Block
    text: str
    # The number of the block's lines that precede `text`.
    line_offset: int
    block_length: int


class _ChunkBuilder:
    """Accumulates the fragments of one chunk."""

    def __init__(self) -> None:
        self.fragments: list[_Fragment] = []
        self.size = 0.0
        self.has_body = False

    @property
    def lead_in_size(self) -> float:
        """The size of content that should not be a chunk alone (headings, a few words), or 0."""
        return self.size if self.size < MIN_CHUNK_TOKENS or not self.has_body else 0

    def is_sentence_continued_by(self, block: Block) -> bool:
        """Return whether the last sentence continues in `block`, in the next column or page."""
        if not self.fragments or not block.locator.bbox:
            return False
        last = self.fragments[-1]
        if not last.block.role == block.role == "body" or ends_sentence(last.text):
            return False
        first_character = block.text.lstrip()[0]
        return first_character.islower() or (
            not first_character.isascii() and estimate_tokens(last.text) > 20
        )

    def should_end_before(self, block: Block, continues_sentence: bool) -> bool:
        if not self.fragments:
            return False
        if block.starts_chunk:
            return True
        last = self.fragments[-1].block
        last_locator, next_locator = last.locator, block.locator
        if (last_locator.slide, last_locator.sheet) != (next_locator.slide, next_locator.sheet):
            return True
        if not self.has_body:
            return False
        # A label that is printed above a heading has the heading's path, and leads its chunk.
        follows_label = bool(next_locator.bbox) and self.size < MIN_CHUNK_TOKENS
        return (
            (block.role == "heading" and not follows_label)
            or block.heading_path != last.heading_path
            or locators.is_discontinuous(last_locator, next_locator)
            or (
                block.role != last.role
                and (block.role in _ISOLATED_ROLES or last.role in _ISOLATED_ROLES)
            )
            or (last_locator.page != next_locator.page and not continues_sentence)
        )

    def compute_size_with(self, block: Block, part: str) -> float:
        last = self.fragments[-1].block if self.fragments else None
        if last is block:
            return self.size + estimate_tokens(part)
        has_header = last is not None and last.table_header == block.table_header
        return (
            self.size
            + estimate_tokens(part)
            + 1
            + (0 if has_header else _estimate_header_size(block))
        )

    def add_text(self, block: Block, part: str, line_offset: int, block_length: int) -> None:
        self.size = self.compute_size_with(block, part)
        self.has_body |= block.role != "heading"
        if self.fragments and self.fragments[-1].block is block:
            self.fragments[-1].text += part
        else:
            self.fragments.append(_Fragment(block, part, line_offset, block_length))


def _flush_builders(
    builder: _ChunkBuilder, remainder: _ChunkBuilder | None = None
) -> Iterator[Chunk]:
    if (
        remainder
        and remainder.size < MIN_CHUNK_TOKENS
        and builder.size + remainder.size <= MAX_CHUNK_TOKENS
    ):
        for fragment in remainder.fragments:
            builder.add_text(
                fragment.block, fragment.text, fragment.line_offset, fragment.block_length
            )
        remainder = None
    for current in filter(None, (builder, remainder)):
        if fragments := [fragment for fragment in current.fragments if fragment.text.strip()]:
            yield _assemble_chunk(fragments)


def _assemble_chunk(fragments: list[_Fragment]) -> Chunk:
    lines: list[str] = []
    # Each run of `lines` that one locator covers: start index, end index, locator and role.
    runs: list[tuple[int, int, Locator, str]] = []
    roles: Counter[str] = Counter()
    # One entry for each line of the content. An item of `lines` can hold several.
    line_numbers: list[int] = []
    header_lines: list[int] = []
    header = ""
    for fragment in fragments:
        block = fragment.block
        text, locator = _trim_fragment(fragment)
        if block.table_header not in ("", header):
            lines.append(block.table_header)
            for _ in block.table_header.split("\n"):
                header_lines.append(len(line_numbers))
                line_numbers.append(0)
        header = block.table_header
        lines.append(text)
        # A sheet's name has the locator of the first row, but is in no row.
        is_sheet_name = block.role == "heading" and text == locator.sheet
        line_numbers += locators.list_line_numbers(
            Locator() if is_sheet_name else locator, text.count("\n") + 1
        )
        if block.role != "heading":
            roles[block.role] += len(text) + len(header)
        if runs and (merged_locator := locators.merge_locators(runs[-1][2], locator)):
            runs[-1] = runs[-1][0], len(lines), merged_locator, block.role
        else:
            runs.append((len(lines) - 1, len(lines), locator, block.role))
    path = fragments[-1].block.heading_path
    role = max(roles, key=roles.__getitem__, default="") or "body"
    return Chunk(
        content="\n".join(lines),
        section_path=path,
        line_numbers=line_numbers if any(line_numbers) else [],
        header_lines=header_lines,
        role=role,
        evidence=[
            Evidence(
                evidence_text="\n".join(lines[start:end]),
                section_path=path,
                locators=[locator],
                role=run_role if locator.bbox and run_role != role else None,
            )
            for start, end, locator, run_role in runs
        ],
    )


def _trim_fragment(fragment: _Fragment) -> tuple[str, Locator]:
    text = fragment.text.rstrip().lstrip("\n")
    if len(text) == fragment.block_length:
        return text, fragment.block.locator
    line_offset = fragment.line_offset + len(fragment.text) - len(fragment.text.lstrip("\n"))
    return text, locators.narrow_to_lines(fragment.block.locator, line_offset, text.count("\n") + 1)
