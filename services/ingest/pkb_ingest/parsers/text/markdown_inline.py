"""Renders the inline Markdown and the HTML tags of one document as the text that they display."""

import html
import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

from markdown_it import MarkdownIt

from pkb_ingest.parsers.common.runs import PLAIN, Run, RunFormat, join_runs
from pkb_ingest.parsers.common.symbols import format_checkbox
from pkb_ingest.parsers.text.html_tags import find_end_tag_names, is_start_tag
from pkb_ingest.parsers.text.markdown_images import parse_wiki_image
from pkb_ingest.parsers.text.markdown_math import parse_inline_formula

if TYPE_CHECKING:
    from pkb_ingest.parsers.html.styles import Style

# Without "text_join", escape tokens keep their backslashes.
_PARSER = MarkdownIt("commonmark", {"maxNesting": 100}).disable("text_join")
_PARSER.inline.ruler.before("escape", "formula", parse_inline_formula)
_PARSER.inline.ruler.before("image", "wiki_image", parse_wiki_image)
_FORMULA = re.compile(r"(?<!\\)\$|\\[a-zA-Z]{2}")
# CommonMark does not parse bold text if Chinese punctuation precedes the closing asterisks, but
# editors do.
_BOLD = re.compile(r"\*\*([^*]+)\*\*")
# Only standard HTML tags, so that `List<String>` stays text.
_MARKUP = re.compile(
    r"<!--.*?(?:-->|\Z)|<(style|script)\b[^<>]*>[^<]*</\1>"
    r"|<(?P<closing>/?)(?P<name>a|b|big|blockquote|br|center|code|dd|del|details|div|dl|dt|em"
    r"|figcaption|figure|font|h[1-6]|hr|i|iframe|img|input(?=\s+\w+=)|ins|kbd|li|mark|ol|p|picture"
    r"|pre|s|small|source|span|strike|strong|sub|summary|sup|table|tbody|td|th|thead|tr|u|ul|video)"
    r"(?P<attributes>\s[^<>]*|/?)>",
    re.IGNORECASE | re.DOTALL,
)
_STYLED_TAG = re.compile(r"<(su[bp]|del|s|strike|mark)\b|\s(style|hidden|\w*color|face)\b", re.I)
# Their element needs both tags, so that a token such as `<s>` or `</s>` stays text.
_AMBIGUOUS_TAGS = ("s", "del", "ins", "strike")
_EMPTY_TAGS = ("br", "hr", "img", "input", "source")
_CONTAINER_TAGS = ("div", "details", "blockquote", "center", "figure")
_TAG_SEPARATORS = {"br": " ", "td": " ", "th": " ", "li": " ", "p": " ", "div": " "}
_CHECKBOX = re.compile(r"""type=["']?(checkbox|radio)""", re.IGNORECASE)
_INPUT_VALUE = re.compile(r"""\svalue=["']([^"']*)""", re.IGNORECASE)
# Marp's and Obsidian's options in an image's description.
_IMAGE_SIZE = re.compile(r"(?<!\S)(w|h|width|height):(auto|[\d.]+[a-z%]*)(?!\S)|(^|\|)\d+(x\d+)?$")
_BACKGROUND_OPTION = re.compile(
    r"(?<!\S)(bg|fit|cover|contain|auto|vertical|[\d.]+%|(left|right|blur|brightness|contrast"
    r"|drop-shadow|grayscale|hue-rotate|invert|opacity|saturate|sepia)(:\S+)?)(?!\S)"
)
# Pandoc's attributes after an image.
_IMAGE_ATTRIBUTES = re.compile(r"^\{[^{}]*\b(width|height)=[^{}]*\}")
_MAX_UNSEGMENTED_LENGTH = 200_000
_SEGMENT_LENGTH = 20_000
_MAX_OPEN_ELEMENTS = 100


class InlineRenderer:
    def __init__(self) -> None:
        # The name of each open element, with its style or None for the default.
        self._open_elements: list[tuple[str, Style | None]] = []

    @property
    def is_hidden(self) -> bool:
        """Whether an open element hides the blocks that follow."""
        return self._get_format().is_hidden

    def render_markdown(self, content: str) -> str:
        """Return `content` without markup. markdown-it takes quadratic time on very long input."""
        is_long = len(content) > _MAX_UNSEGMENTED_LENGTH
        segments = split_inline(content, _SEGMENT_LENGTH) if is_long else [content]
        return self._finish_block([run for part in segments for run in self._iter_runs(part)])

    def render_html(self, markup: str) -> str:
        """Return the text of `markup`, with each line at its position."""
        runs = self._iter_html_runs(markup, find_end_tag_names(markup), is_block=True)
        return self._finish_block([(html.unescape(text), run_format) for text, run_format in runs])

    def _finish_block(self, runs: list[Run]) -> str:
        self._open_elements = [
            element for element in self._open_elements if element[0] in _CONTAINER_TAGS
        ]
        # Hidden text keeps its line breaks, so that line numbers stay right.
        return join_runs(
            ("\n" * text.count("\n"), PLAIN) if run_format.is_hidden else (text, run_format)
            for text, run_format in runs
        )

    def _iter_runs(self, content: str) -> Iterator[Run]:
        is_formula, previous_type = _FORMULA.search(content), ""
        end_tag_names = find_end_tag_names(content)
        for token in _PARSER.inline.parse(content, _PARSER, {}, []):
            text = token.content
            if token.type == "html_inline":
                yield from self._iter_html_runs(text, end_tag_names, is_block=False)
                continue
            if token.type in ("softbreak", "hardbreak"):
                text = "\n"
            elif token.type == "image":
                text = _remove_image_options(text)
            elif token.tag == "em" or token.markup == "__":
                # These are literal in formulas and identifiers: a*b*c, __init__.
                text = token.markup
            elif token.info == "escape" and is_formula:
                text = token.markup
            elif token.type == "text":
                text = _IMAGE_ATTRIBUTES.sub("", text) if previous_type == "image" else text
                text = text if text.isascii() else _BOLD.sub(r"\1", text)
            previous_type = token.type
            yield text, self._get_format()

    def _iter_html_runs(
        self, markup: str, end_tag_names: set[str], *, is_block: bool
    ) -> Iterator[Run]:
        offset = 0
        for tag in _MARKUP.finditer(markup):
            name = (tag["name"] or "").lower()
            if name and not self._is_tag(tag, end_tag_names, is_block):
                continue
            yield markup[offset : tag.start()], self._get_format()
            offset = tag.end()
            if tag["closing"]:
                self._close_element(name)
            elif name == "input":
                yield _format_input(tag[0]), self._get_format()
            elif name and name not in _EMPTY_TAGS and not tag[0].endswith("/>"):
                self._open_element(name, tag[0])
            yield "\n" * tag[0].count("\n") or _TAG_SEPARATORS.get(name, ""), PLAIN
        yield markup[offset:], self._get_format()

    def _is_tag(self, tag: re.Match[str], end_tag_names: set[str], is_block: bool) -> bool:
        name, attributes = tag["name"].lower(), tag["attributes"]
        if tag["closing"]:
            return name not in _AMBIGUOUS_TAGS or name in dict(self._open_elements)
        if name in _AMBIGUOUS_TAGS and name not in end_tag_names:
            return False
        # A later block can close an element that starts a line or follows a tag in an HTML block.
        prefix = tag.string[max(0, tag.start() - 20) : tag.start()]
        starts_line = not prefix.rpartition("\n")[2].strip()
        if is_block and not attributes and (starts_line or prefix.endswith(">")):
            return True
        return is_start_tag(tag["name"], attributes, end_tag_names)

    def _open_element(self, name: str, start_tag: str) -> None:
        style = self._open_elements[-1][1] if self._open_elements else None
        if style or _STYLED_TAG.search(start_tag):
            style = _compute_style(name, start_tag, style)
        if len(self._open_elements) < _MAX_OPEN_ELEMENTS:
            self._open_elements.append((name, style))

    def _close_element(self, name: str) -> None:
        for index in reversed(range(len(self._open_elements))):
            if self._open_elements[index][0] == name:
                del self._open_elements[index:]
                return

    def _get_format(self) -> RunFormat:
        if not self._open_elements or not (style := self._open_elements[-1][1]):
            return PLAIN
        is_hidden = style.is_removed or not style.shows_text
        return RunFormat(style.font, style.script, style.is_struck, is_hidden)


def split_inline(content: str, max_length: int) -> Iterator[str]:
    """Yield segments that add up to `content`, cut after a line, sentence or word if possible."""
    start = 0
    while len(content) - start > max_length:
        limit = start + max_length
        ends = (
            content.rfind(boundary, limit - max_length // 2, limit) + 1 for boundary in "\n。. "
        )
        end = next(filter(None, ends), limit)
        yield content[start:end]
        start = end
    yield content[start:]


def _compute_style(name: str, start_tag: str, parent: Style | None) -> Style:
    """Return the style of an element, including the script and removal of its ancestors."""
    from lxml import etree

    from pkb_ingest.parsers.html.styles import Style, StyleResolver

    parent = parent or Style()
    element = etree.HTML(f"<span{start_tag[len(name) + 1 :]}")[0][0]
    style = StyleResolver(element, ()).compute_style(element, name, parent)
    return style._replace(
        is_removed=style.is_removed or parent.is_removed, script=style.script or parent.script
    )


def _format_input(tag: str) -> str:
    if _CHECKBOX.search(tag):
        return format_checkbox("checked" in tag.lower())
    value = _INPUT_VALUE.search(tag)
    return value[1] if value and "hidden" not in tag.lower() else ""


def _remove_image_options(description: str) -> str:
    if "bg" in description.split():
        description = _BACKGROUND_OPTION.sub("", description)
    return _IMAGE_SIZE.sub("", description).strip(" ")
