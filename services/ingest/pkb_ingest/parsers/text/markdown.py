"""Parses Markdown into its rendered text, with the source line numbers of each block."""

import re
from collections.abc import Iterator
from itertools import takewhile

from markdown_it import MarkdownIt
from markdown_it.token import Token

from pkb.ingest.v1.artifacts_pb2 import Block, Slice
from pkb_ingest.parsers.common import locators
from pkb_ingest.parsers.common.decoding import read_text
from pkb_ingest.parsers.common.heading_path import HeadingPath
from pkb_ingest.parsers.common.slicing import Step, build_slices
from pkb_ingest.parsers.common.source import Source
from pkb_ingest.parsers.common.tables.lines import join_cells
from pkb_ingest.parsers.text.html_tags import escape_literal_brackets
from pkb_ingest.parsers.text.markdown_images import ImageFinder
from pkb_ingest.parsers.text.markdown_inline import InlineRenderer, split_inline
from pkb_ingest.parsers.text.markdown_math import parse_display_formula

# The "reference" rule would consume a footnote of one Chinese phrase as a link definition. Inline
# markup is parsed on demand, so that a huge paragraph can be parsed in segments.
_PARSER = MarkdownIt("commonmark", {"maxNesting": 100}).enable("table")
_PARSER.disable(["reference", "text_join", "inline"])
_PARSER.block.ruler.before("lheading", "formula", parse_display_formula, {"alt": ["paragraph"]})
_CELL_END = re.compile(r"(?<!\\)\|")
# A pipe in a formula or in code is part of its cell.
_SOURCE_CELL = re.compile(r"((?:`[^`]*`|\$(?!\s)[^$]*(?<!\s)\$(?!\d)|\\.|[^|])*+)(?:\||$)")
_HTML_STRUCTURE = re.compile(r"\s*(?:<(?:html|body|div)\b[^<>]*>\s*)*<(table|ol)\b", re.IGNORECASE)
# A link definition that serves as a comment.
_COMMENT_LINE = re.compile(r"^\[(?://|comment|_)?\]: *(?:#|<>) .*$", re.MULTILINE)
_FRONT_MATTER = re.compile(
    r"---[ \t]*\n(?=[\w-]+:)(.{0,10000}?)\n(?:---|\.\.\.)[ \t]*$", re.S | re.M
)
_SLIDE_DECK = re.compile(r"^marp: *true", re.MULTILINE)
_WINDOW_LENGTH = 200_000
# A longer paragraph becomes several blocks, so that it is parsed in several slices.
_MAX_PARAGRAPH_LENGTH = 2_000_000
_DATA_URI = re.compile(r"data:[\w/+.-]+;base64,[\w+/=]+")


def parse(source: Source, resume: bytes) -> Iterator[Slice]:
    text = read_text(source)
    total = text.removesuffix("\n").count("\n") + 1
    return build_slices(iter_steps(text, HeadingPath()), total, "lines", resume)


def iter_steps(markdown: str, path: HeadingPath) -> Iterator[Step]:
    """Yield the blocks of `markdown`, and add its headings to `path`."""
    markdown = _DATA_URI.sub("", markdown)
    renderer = InlineRenderer()
    is_slide_deck = follows_rule = follows_heading = False

    def locate_block(block: Block, start: int, end: int) -> Step:
        nonlocal follows_rule, follows_heading
        locator = locators.create_markdown_locator(path.titles, start + 1, end)
        block.MergeFrom(Block(heading_path=path.titles, locator=locator))
        if block.text.strip():
            # Outside a slide deck, a rule between a heading and its text is a decoration.
            is_heading = block.role == "heading"
            is_decoration = follows_heading and not is_heading and not is_slide_deck
            block.starts_chunk = follows_rule and not is_decoration
            follows_rule, follows_heading = False, is_heading
        return block, end

    def create_step(text: str, role: str, start: int, end: int) -> Step:
        return locate_block(Block(text=text, role=role), start, end)

    if front_matter := _FRONT_MATTER.match(markdown):
        is_slide_deck = _SLIDE_DECK.search(front_matter[1]) is not None
        line_count = front_matter[0].count("\n")
        yield create_step(front_matter[1], "body", 1, line_count)
        markdown = "\n" * line_count + markdown[front_matter.end() :]
    marker = header = ""
    names: list[str] = []
    open_lists: list[tuple[str, int]] = []
    images = ImageFinder(markdown)
    tokens = images.scan_tokens(_iter_tokens(markdown))
    for token in tokens:
        start, end = token.map or (0, 0)
        match token.type:
            case "heading_open":
                if title := " ".join(renderer.render_markdown(next(tokens).content).split()):
                    path.push_heading(int(token.tag[1]), title)
                    yield create_step(title, "heading", start, end)
            case "hr":
                follows_rule |= not token.level
            case "ordered_list_open":
                open_lists.append(("", 0))
            case "ordered_list_close":
                open_lists.pop()
            case "list_item_open":
                marker = "" if renderer.is_hidden else _get_list_marker(token, open_lists)
            case "formula" if not renderer.is_hidden:
                yield create_step(marker + token.content, "body", start, end)
                marker = ""
            case "inline" if len(token.content) > _MAX_PARAGRAPH_LENGTH:
                for segment in split_inline(token.content, _WINDOW_LENGTH):
                    end = start + segment.removesuffix("\n").count("\n") + 1
                    yield create_step(
                        marker + renderer.render_markdown(segment), "body", start, end
                    )
                    start, marker = start + segment.count("\n"), ""
            case "inline":
                text = renderer.render_markdown(_COMMENT_LINE.sub("", token.content))
                yield create_step(marker + text, "body", start, end)
                marker = ""
            case "fence" | "code_block" if token.content.strip() and not renderer.is_hidden:
                code = token.content.removesuffix("\n")
                start += token.type == "fence"
                yield create_step(code, "code", start, start + code.count("\n") + 1)
            case "html_block" if _is_html_structure(token.content) and not renderer.is_hidden:
                for block in _iter_html_blocks(token.content):
                    yield locate_block(block, start, end)
            case "html_block":
                text = renderer.render_html(token.content).lstrip(" ").rstrip()
                yield create_step(text, "body", start, end)
            case "table_open":
                names = _read_cells(tokens, renderer)
                header = join_cells(names) if any(names) else ""
                if end - start <= 2:
                    block = Block(
                        text=header, role="table", cells=names, header_cells=[""] * len(names)
                    )
                    yield locate_block(block, start, start + 1)
            case "tr_open":
                cells = _repair_cells(_read_cells(tokens, renderer), token.content, renderer)
                if any(cells):
                    block = Block(text=join_cells(cells), role="table", table_header=header)
                    block.MergeFrom(Block(cells=cells, header_cells=names))
                    yield locate_block(block, start, end)
                    names = []
        yield from (locate_block(Block(image_url=url), start, end) for url in images.pop_urls())


def _iter_tokens(markdown: str) -> Iterator[Token]:
    """Parse one window at a time: the tokens of a whole book take 100 times its size in memory."""
    offset = line_offset = 0
    window_length = _WINDOW_LENGTH
    while offset < len(markdown):
        window = markdown[offset : markdown.find("\n", offset + window_length) + 1 or None]
        tokens, lines = _PARSER.parse(window), window.split("\n")
        if offset + len(window) < len(markdown):
            # The last block may extend past the window, so the next window starts with it.
            starts = [
                (index, token.map[0])
                for index, token in enumerate(tokens)
                if token.map and not token.level
            ]
            token_count, line_count = starts[-1] if starts else (0, 0)
            tokens, lines = tokens[:token_count], lines[:line_count]
        for token in tokens:
            if token.type == "tr_open" and token.map:
                token.content = lines[token.map[0]]
            token.map = token.map and [line_offset + number for number in token.map]
            yield token
        offset, line_offset = offset + sum(map(len, lines)) + len(lines), line_offset + len(lines)
        window_length = _WINDOW_LENGTH if lines else 4 * window_length


def _read_cells(tokens: Iterator[Token], renderer: InlineRenderer) -> list[str]:
    row = takewhile(lambda token: token.type != "tr_close", tokens)
    return [renderer.render_markdown(token.content) for token in row if token.type == "inline"]


def _is_html_structure(markup: str) -> bool:
    start = _HTML_STRUCTURE.match(markup)
    return start is not None and f"</{start[1]}" in markup


def _iter_html_blocks(markup: str) -> Iterator[Block]:
    """Yield the blocks of a table or list in `markup`. PDF converters write tables as HTML."""
    from pkb_ingest.parsers.common import document_model
    from pkb_ingest.parsers.html.parser import parse_html_items

    for item in parse_html_items(escape_literal_brackets(markup)):
        yield from document_model.iter_item_blocks(item)


def _repair_cells(cells: list[str], source_line: str, renderer: InlineRenderer) -> list[str]:
    """Return `cells`, unless the parser dropped the surplus cells that a literal pipe caused."""
    line = source_line.lstrip(" >").removeprefix("|").rstrip().removesuffix("|")
    if len(_CELL_END.split(line)) <= len(cells):
        return cells
    sources = [cell[1] for cell in _SOURCE_CELL.finditer(line) if cell[0]]
    return [renderer.render_markdown(source.strip()) for source in sources]


def _get_list_marker(item: Token, open_lists: list[tuple[str, int]]) -> str:
    """Return the marker of `item`. `open_lists` has each list's last typed and displayed number."""
    if not item.info:
        return "- "
    # A list may repeat one number and leave the counting to the viewer.
    typed_number, number = open_lists[-1]
    open_lists[-1] = item.info, number + 1 if item.info == typed_number else int(item.info)
    return f"{open_lists[-1][1]}{item.markup} "
