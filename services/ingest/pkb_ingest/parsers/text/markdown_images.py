"""Finds the images that a Markdown file displays."""

import html
import re
from collections.abc import Iterator
from urllib.parse import quote

from markdown_it import MarkdownIt
from markdown_it.rules_inline import StateInline
from markdown_it.token import Token

_WIKI_IMAGE = re.compile(
    r"!\[\[([^\[\]|\n]{1,500}\.(?:png|jpe?g|webp|gif|svg|bmp))(?:\|([^\[\]\n]{0,500}))?\]\]", re.I
)
_LINK_DEFINITION = re.compile(r"^ {0,3}\[[^\[\]\n]{1,999}\]:.{1,2000}$", re.MULTILINE)
_COMMENT = re.compile(r"<!--.*?(?:-->|\Z)", re.DOTALL)
_IMG_SOURCE = re.compile(r"""<img\s(?:[^<>]*\s)?src=(?:"([^"]*)"|'([^']*)'|([^\s<>]+))""", re.I)
# markdown-it takes quadratic time on very long input.
_MAX_INLINE_LENGTH = 20_000


def parse_wiki_image(state: StateInline, is_silent: bool) -> bool:
    """A markdown-it inline rule for Obsidian's `![[name.png|description]]`."""
    if not (match := _WIKI_IMAGE.match(state.src, state.pos, state.posMax)):
        return False
    if not is_silent:
        token = state.push("image", "img", 0)
        token.attrs, token.content = {"src": quote(match[1].strip())}, match[2] or ""
    state.pos = match.end()
    return True


_PARSER = MarkdownIt("commonmark", {"maxNesting": 100})
_PARSER.inline.ruler.before("image", "wiki_image", parse_wiki_image)


class ImageFinder:
    """Collects the image URLs in the tokens of `markdown` that pass through `scan_tokens`."""

    def __init__(self, markdown: str) -> None:
        self._urls: list[str] = []
        self._environment: dict[str, object] = {}
        if "![" in markdown:
            for definition in _LINK_DEFINITION.findall(markdown):
                _PARSER.block.parse(definition, _PARSER, self._environment, [])

    def scan_tokens(self, tokens: Iterator[Token]) -> Iterator[Token]:
        for token in tokens:
            if token.type == "html_block":
                self._add_html(token.content)
            elif token.type == "inline" and ("![" in token.content or "<img" in token.content):
                self._add_inline(token.content[:_MAX_INLINE_LENGTH])
            yield token

    def pop_urls(self) -> list[str]:
        """Return the URLs that were found since the last call."""
        urls, self._urls = self._urls, []
        return list(filter(None, urls))

    def _add_inline(self, content: str) -> None:
        for token in _PARSER.inline.parse(content, _PARSER, self._environment, []):
            if token.type == "image":
                self._urls.append(str(token.attrGet("src")))
            elif token.type == "html_inline":
                self._add_html(token.content)

    def _add_html(self, markup: str) -> None:
        sources = _IMG_SOURCE.findall(_COMMENT.sub("", markup))
        self._urls += (html.unescape("".join(groups)) for groups in sources)
