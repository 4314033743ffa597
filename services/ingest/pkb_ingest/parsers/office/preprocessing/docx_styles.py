"""Resolves the styles and list definitions of a docx file."""

from collections.abc import Iterator

from pkb_ingest.parsers.common.numbering import ListCounter, ListInstance, ListLevel
from pkb_ingest.parsers.common.runs import is_white
from pkb_ingest.parsers.office.preprocessing.ooxml import Element, get_local_name, qualify_name

# Values by property name, such as "vertAlign". A property without a value has "1".
Properties = dict[str, str]

_MAX_STYLE_DEPTH = 20
_DEFAULT_FONT_SIZE = 20
_OFF_VALUES = ("0", "false", "off", "none")


def get_attribute(element: Element | None, name: str = "val", default: str = "") -> str:
    """Return the attribute `name` in the namespace of `element`, which Strict files change."""
    if element is None:
        return default
    return element.get(qualify_name(element, name), default)


def get_child_value(element: Element, path: str, default: str = "") -> str:
    return get_attribute(element.find("{*}" + path), default=default)


def is_on(properties: Properties, name: str) -> bool:
    return properties.get(name, "0") not in _OFF_VALUES


def parse_integer(value: str, default: int = 0) -> int:
    return int(value) if value.removeprefix("-").isdecimal() and len(value) < 10 else default


def is_shaded(shading: Element) -> bool:
    fill = get_attribute(shading, "fill", "auto")
    has_pattern = get_attribute(shading) not in ("", "clear", "nil")
    return has_pattern or not (fill == "auto" or is_white(fill))


def read_properties(element: Element | None) -> Properties:
    """Return the properties in an rPr or pPr `element`."""
    properties: Properties = {}
    for child in () if element is None else element:
        match name := get_local_name(child):
            case "rFonts":
                if font := get_attribute(child, "asciiTheme") or get_attribute(child, "ascii"):
                    properties[name] = font
            case "shd":
                properties[name] = str(int(is_shaded(child)))
            case "numPr":
                properties |= read_properties(child)
            case _:
                properties[name] = get_attribute(child, default="1")
    return properties


class Styles:
    def __init__(self, root: Element | None) -> None:
        elements = [] if root is None else root.findall("{*}style")
        self._elements = {get_attribute(style, "styleId"): style for style in elements}
        self._cache: dict[tuple[str, str], Properties] = {}
        self._shading_cache: dict[str, bool] = {}
        default_size = "" if root is None else get_child_value(root, "docDefaults//{*}sz")
        self._default_font_size = parse_integer(default_size, _DEFAULT_FONT_SIZE)
        default_ids = (
            style_id
            for style_id, style in self._elements.items()
            if get_attribute(style, "type") == "paragraph"
            and get_attribute(style, "default", "0") not in _OFF_VALUES
        )
        self._default_style_id = next(default_ids, "")

    def resolve_font_size(self, paragraph_style_id: str) -> int:
        """Return the size in half points of the runs that set none. An empty id is the default."""
        properties = self.resolve_properties(paragraph_style_id or self._default_style_id, "rPr")
        return parse_integer(properties.get("sz", ""), self._default_font_size)

    def resolve_properties(self, style_id: str, kind: str) -> Properties:
        """Return the properties of `kind`, "rPr" or "pPr", including inherited ones."""
        if (style_id, kind) not in self._cache:
            properties: Properties = {}
            for style in self._iter_chain(style_id):
                properties = read_properties(style.find("{*}" + kind)) | properties
            self._cache[style_id, kind] = properties
        return self._cache[style_id, kind]

    def has_shading(self, style_id: str) -> bool:
        """Return whether a table style shades any part of its table."""
        if style_id not in self._shading_cache:
            shadings = (s for style in self._iter_chain(style_id) for s in style.iter("{*}shd"))
            self._shading_cache[style_id] = any(map(is_shaded, shadings))
        return self._shading_cache[style_id]

    def get_name(self, style_id: str) -> str:
        style = self._elements.get(style_id)
        return style_id if style is None else get_child_value(style, "name")

    def _iter_chain(self, style_id: str) -> Iterator[Element]:
        for _ in range(_MAX_STYLE_DEPTH):
            if (style := self._elements.get(style_id)) is None:
                return
            yield style
            style_id = get_child_value(style, "basedOn")


class Numbering:
    def __init__(self, root: Element | None) -> None:
        self._counter = ListCounter()
        self._instances: dict[str, ListInstance] = {}
        # By definition and paragraph style.
        self._level_indexes: dict[tuple[object, str], int] = {}
        if root is not None:
            self._load_instances(root)

    def generate_label(self, properties: Properties) -> str:
        """Count the paragraph that has `properties`, and return its label, if any."""
        if (instance := self._instances.get(properties.get("numId", ""))) is None:
            return ""
        style_key = instance.definition_id, properties.get("pStyle", "")
        level_index = parse_integer(
            properties.get("ilvl", ""), self._level_indexes.get(style_key, 0)
        )
        return self._counter.generate_label(instance, level_index)

    def _load_instances(self, root: Element) -> None:
        definitions = {
            get_attribute(definition, "abstractNumId"): definition
            for definition in root.iterfind("{*}abstractNum")
        }
        ids_by_style = {get_child_value(d, "styleLink"): key for key, d in definitions.items()}
        linked_ids = {
            key: ids_by_style.get(style_id, key)
            for key, definition in definitions.items()
            if (style_id := get_child_value(definition, "numStyleLink"))
        }
        levels = {key: self._read_levels(element, key) for key, element in definitions.items()}
        for element in root.iterfind("{*}num"):
            key = get_child_value(element, "abstractNumId")
            key = linked_ids.get(key, key)
            start_overrides = {
                parse_integer(get_attribute(override, "ilvl")): parse_integer(start)
                for override in element.iterfind("{*}lvlOverride")
                if (start := get_child_value(override, "startOverride"))
            }
            self._instances[get_attribute(element, "numId")] = ListInstance(
                key, levels.get(key, {}) | self._read_levels(element, key), start_overrides
            )

    def _read_levels(self, parent: Element, definition_id: str) -> dict[int, ListLevel]:
        levels = {}
        for element in parent.iter("{*}lvl"):
            index = min(parse_integer(get_attribute(element, "ilvl")), 8)
            properties = read_properties(element)
            if style_id := properties.get("pStyle"):
                self._level_indexes[definition_id, style_id] = index
            levels[index] = ListLevel(
                properties.get("numFmt", "decimal"),
                get_child_value(element, "lvlText"),
                parse_integer(properties.get("start", "")),
                is_on(properties, "isLgl"),
                parse_integer(properties.get("lvlRestart", ""), index),
            )
        return levels
