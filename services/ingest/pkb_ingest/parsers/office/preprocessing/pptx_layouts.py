"""What a slide inherits from its layout, master and theme."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache

from pkb_ingest.parsers.office.preprocessing.ooxml import Element, PackageEditor

_PLACEHOLDER = "*/{*}nvPr/{*}ph"
# The master's placeholder type for other types.
_MASTER_TYPES = {"ctrTitle": "title", "subTitle": "body", "obj": "body"}


@dataclass
class SlideTemplate:
    # The layout and the master.
    ancestors: list[Element]
    theme: Element | None

    def iter_inherited_shapes(self, shape: Element) -> Iterator[Element]:
        """Yield `shape`, and then its placeholders in the layout and the master."""
        yield shape
        if (placeholder := shape.find(_PLACEHOLDER)) is None:
            return
        for ancestor, get_key in zip(self.ancestors, (_get_index, _get_type), strict=False):
            for candidate in ancestor.iterfind("{*}cSld/{*}spTree/{*}sp"):
                other = candidate.find(_PLACEHOLDER)
                if other is not None and get_key(other) == get_key(placeholder):
                    yield candidate
                    break

    def iter_list_styles(self, shape: Element) -> Iterator[Element]:
        for inherited in self.iter_inherited_shapes(shape):
            yield from inherited.iterfind("{*}txBody/{*}lstStyle")
        if (placeholder := shape.find(_PLACEHOLDER)) is not None:
            name = {"title": "titleStyle", "body": "bodyStyle"}.get(_get_type(placeholder))
            for master in self.ancestors[1:]:
                yield from master.iterfind(f"{{*}}txStyles/{{*}}{name or 'otherStyle'}")


def _get_index(placeholder: Element) -> str:
    return placeholder.get("idx", "0")


def _get_type(placeholder: Element) -> str:
    placeholder_type = placeholder.get("type", "obj")
    return _MASTER_TYPES.get(placeholder_type, placeholder_type)


class TemplateLoader:
    def __init__(self, package: PackageEditor) -> None:
        self._parse_part = cache(package.parse_editable)
        self._find_related_parts = cache(package.find_related_parts)

    def load_template(self, slide_part: str) -> SlideTemplate:
        roots, part = [], slide_part
        for kind in ("slideLayout", "slideMaster", "theme"):
            if not (parts := self._find_related_parts(part, kind)):
                break
            roots.append(self._parse_part(part := parts[0]))
        return SlideTemplate(roots[:2], roots[2] if len(roots) > 2 else None)
