"""Removes the navigation of a web page: menus, breadcrumbs, search forms and permalinks."""

import re

from lxml import etree

_NAVIGATION_ROLES = {"navigation", "search", "menu", "menubar", "toolbar", "doc-toc"}
# The class names of links and labels that site generators add to the content.
_CONTROL_NAME = re.compile(
    r"headerlink|anchor-link|hash-link|mw-editsection|mw-jump-link|skip-?(link|nav|to)[\w-]*"
)
# These regions also hold content, such as a title or an address, so only their links are removed.
_REGION_TAGS = {"header", "footer", "aside"}
_REGION_ROLES = {"banner", "contentinfo", "complementary"}
_REGION_NAME = re.compile(
    r"(?:^|[\s_-])(?:(?:top|side|main|sub|site)?(?:nav|menu)(?:bar|box|igation)?|breadcrumbs?"
    r"|sidebar|toc|pagination|pager|masthead|footer|header)(?:$|[\s_-])"
)
_CONTAINER_TAGS = ("div", "ul", "ol", "p", "table", "td", "section", "form", *_REGION_TAGS)
_MIN_LINK_RATIO = 0.6


def remove_navigation(root: etree._Element) -> None:
    """Empty the navigation elements of `root` in place."""
    # For each open element: the length of its text, and of the part of that in links.
    lengths = [[0, 0]]
    regions: list[etree._Element] = []
    navigation = []
    # The elements that contain the title or the main content, whatever their names are.
    protected = {
        element
        for content in root.iter("h1", "main")
        for element in (content, *content.iterancestors())
    }
    for event, element in etree.iterwalk(root, ("start", "end")):
        if event == "start":
            is_text = element.tag not in ("script", "style")
            lengths.append([_count_letters(element.text) if is_text else 0, 0])
            if (element not in protected and _is_region(element)) or element.tag == "header":
                regions.append(element)
            continue
        text_length, link_length = lengths.pop()
        if element.tag == "a" and element.get("href") is not None:
            link_length = text_length
        is_link_list = (
            regions
            and element.tag in _CONTAINER_TAGS
            and link_length > _MIN_LINK_RATIO * text_length
        )
        if regions and regions[-1] is element:
            regions.pop()
        if element not in protected and (is_link_list or _is_navigation(element)):
            navigation.append(element)
            text_length = link_length = 0
        elif element.tag == "nav" and element.find(".//main") is None:
            navigation.append(element)
        lengths[-1][0] += text_length + _count_letters(element.tail)
        lengths[-1][1] += link_length
    for element in navigation:
        element.clear(keep_tail=True)


def _count_letters(text: str | None) -> int:
    return sum(map(str.isalnum, text)) if text else 0


def _is_navigation(element: etree._Element) -> bool:
    return (
        element.tag in ("nav", "search")
        or element.get("role") in _NAVIGATION_ROLES
        or any(map(_CONTROL_NAME.fullmatch, element.get("class", "").split()))
    )


def _is_region(element: etree._Element) -> bool:
    if element.tag not in _CONTAINER_TAGS:
        return False
    names = f"{element.get('class', '')} {element.get('id', '')}".lower()
    return (
        element.tag in _REGION_TAGS
        or element.get("role") in _REGION_ROLES
        or _REGION_NAME.search(names) is not None
    )
