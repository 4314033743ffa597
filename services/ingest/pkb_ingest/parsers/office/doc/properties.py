"""The properties (sprms), styles and fonts of a doc file."""

from enum import IntEnum

from pkb_ingest.parsers.common.runs import (
    MAX_HIDDEN_FONT_SIZE,
    RunFormat,
    ShiftClassifier,
    is_white,
)
from pkb_ingest.parsers.common.symbols import Script, is_symbol_font
from pkb_ingest.parsers.office.doc.container import DocContainer, Structure
from pkb_ingest.parsers.office.records import decode_string, read_integer

# The operands by sprm.
Properties = dict[int, bytes]


class Sprm(IntEnum):
    DELETED = 0x0800
    BOLD = 0x0835
    STRIKE = 0x0837
    HIDDEN = 0x083C
    DOUBLE_STRIKE = 0x2A53
    HIGHLIGHT = 0x2A0C
    COLOR_INDEX = 0x2A42
    SCRIPT = 0x2A48
    CHARACTER_STYLE = 0x4A30
    FONT_SIZE = 0x4A43
    POSITION = 0x4845
    FONT = 0x4A4F
    DATA_OFFSET = 0x6A03
    SYMBOL = 0x6A09
    COLOR = 0x6870
    SHADING_97 = 0x4866
    SHADING = 0xCA71
    PARAGRAPH_STYLE = 0x4600
    IN_TABLE = 0x2416
    ROW_END = 0x2417
    INNER_CELL_END = 0x244B
    INNER_ROW_END = 0x244C
    LIST_LEVEL = 0x260A
    OUTLINE_LEVEL = 0x2640
    LIST_INSTANCE = 0x460B
    PARAGRAPH_SHADING_97 = 0x442D
    PARAGRAPH_SHADING = 0xC64D
    HUGE_PROPERTIES = 0x6646
    TABLE_DEPTH = 0x6649
    ROW_DEFINITION = 0xD608


# By the three high bits of a sprm. A variable-length operand starts with its size.
_OPERAND_SIZES = (1, 1, 2, 4, 2, 2, None, 3)
_TOGGLES = (Sprm.BOLD, Sprm.STRIKE, Sprm.HIDDEN, Sprm.DOUBLE_STRIKE)
_SAME_AS_STYLE, _OPPOSITE_OF_STYLE = 0x80, 0x81
_SCRIPTS: dict[int, Script] = {1: "superscript", 2: "subscript"}
_WHITE_INDEX = 8
_DEFAULT_FONT_SIZE = 20
# The sprms that shade a row or its cells, with the size of an entry.
_CELL_SHADING_SIZES = {0xD609: 2, **dict.fromkeys((0xD60C, 0xD612, 0xD616, 0xD660, 0xD670), 10)}
_PARAGRAPH_KIND, _CHARACTER_KIND = 1, 2
_MAX_STYLE_DEPTH = 20
_FONT_NAME_OFFSET = 40


def parse_properties(data: bytes) -> Properties:
    properties, offset = {}, 0
    while offset + 2 < len(data):
        sprm = read_integer(data, offset, 2)
        offset += 2
        if sprm == Sprm.ROW_DEFINITION:
            size, offset = max(0, read_integer(data, offset, 2) - 1), offset + 2
        elif (fixed_size := _OPERAND_SIZES[sprm >> 13]) is None:
            size, offset = data[offset], offset + 1
        else:
            size = fixed_size
        properties[sprm] = data[offset : offset + size]
        offset += size
    return properties


def get_value(properties: Properties, sprm: Sprm, default: int = 0) -> int:
    return int.from_bytes(properties[sprm], "little") if sprm in properties else default


def get_signed_value(properties: Properties, sprm: Sprm) -> int:
    return int.from_bytes(properties.get(sprm, b""), "little", signed=True)


def merge_properties(inherited: Properties, direct: Properties) -> Properties:
    merged = inherited | direct
    for sprm in _TOGGLES:
        if (value := get_value(direct, sprm)) in (_SAME_AS_STYLE, _OPPOSITE_OF_STYLE):
            merged[sprm] = bytes([bool(get_value(inherited, sprm)) ^ (value & 1)])
    if Sprm.COLOR_INDEX in direct and Sprm.COLOR not in direct:
        merged.pop(Sprm.COLOR, None)
    return merged


class StyleSheet:
    def __init__(self, container: DocContainer) -> None:
        self._fonts = _read_fonts(container.read_structure(Structure.FONTS))
        # The built-in identifier, the base style's index and the properties, by index.
        self._styles: dict[int, tuple[int, int, Properties]] = {}
        self._resolved: dict[int, Properties] = {}
        data = container.read_structure(Structure.STYLES)
        offset, base_size = 2 + read_integer(data, 0, 2), read_integer(data, 4, 2)
        for index in range(read_integer(data, 2, 2)):
            size = read_integer(data, offset, 2)
            if style := data[offset + 2 : offset + 2 + size]:
                identifier, base = read_integer(style, 0, 2) & 0xFFF, read_integer(style, 2, 2) >> 4
                self._styles[index] = identifier, base, _read_style_properties(style, base_size)
            offset += 2 + size + size % 2

    def get_builtin_id(self, index: int) -> int:
        return self._styles[index][0] if index in self._styles else 0

    def get_font(self, index: int) -> str:
        return self._fonts[index] if index < len(self._fonts) else ""

    def resolve_style(self, index: int, depth: int = 0) -> Properties:
        if index not in self._styles or depth > _MAX_STYLE_DEPTH:
            return {}
        if index not in self._resolved:
            _, base, properties = self._styles[index]
            inherited = self.resolve_style(base, depth + 1)
            self._resolved[index] = merge_properties(inherited, properties)
        return self._resolved[index]

    def resolve_run(self, paragraph: Properties, direct: Properties) -> Properties:
        """Return the properties of a run with `direct` formatting in `paragraph`."""
        style = self.resolve_style(get_value(direct, Sprm.CHARACTER_STYLE, -1))
        return merge_properties(paragraph | style, direct)

    def create_format(
        self, properties: Properties, has_background: bool, shifts: ShiftClassifier, length: int
    ) -> RunFormat:
        """Return the format of the next run of a paragraph, which has `length` characters."""
        font = self.get_font(get_value(properties, Sprm.FONT, len(self._fonts)))
        return RunFormat(
            font if is_symbol_font(font) else "",
            _SCRIPTS.get(get_value(properties, Sprm.SCRIPT)),
            bool(get_value(properties, Sprm.STRIKE) or get_value(properties, Sprm.DOUBLE_STRIKE)),
            is_removed(properties)
            or 0 < get_value(properties, Sprm.FONT_SIZE) <= MAX_HIDDEN_FONT_SIZE
            or (not has_background and _is_white_on_white(properties)),
            shifts.classify_run(
                get_signed_value(properties, Sprm.POSITION),
                get_value(properties, Sprm.FONT_SIZE, _DEFAULT_FONT_SIZE),
                length,
            ),
        )


def is_removed(properties: Properties) -> bool:
    """Return whether a run is hidden, or deleted by a tracked change."""
    return bool((get_value(properties, Sprm.HIDDEN) | get_value(properties, Sprm.DELETED)) & 1)


def _is_white_on_white(properties: Properties) -> bool:
    if color := properties.get(Sprm.COLOR):
        has_white_text = color[3:] == b"\0" and is_white(color[:3].hex())
    else:
        has_white_text = get_value(properties, Sprm.COLOR_INDEX) == _WHITE_INDEX
    return has_white_text and not (
        get_value(properties, Sprm.HIGHLIGHT)
        or _is_shaded(properties, Sprm.SHADING, Sprm.SHADING_97)
        or _is_shaded(properties, Sprm.PARAGRAPH_SHADING, Sprm.PARAGRAPH_SHADING_97)
    )


def _is_shaded(properties: Properties, sprm: Sprm, sprm_97: Sprm) -> bool:
    if shading := properties.get(sprm):
        return _is_colored(shading)
    return _is_colored(properties.get(sprm_97, b""))


def has_shaded_cells(row: Properties) -> bool:
    return any(
        _is_colored(row[sprm][offset : offset + size])
        for sprm, size in _CELL_SHADING_SIZES.items()
        for offset in range(0, len(row.get(sprm, b"")), size)
    )


def _is_colored(shading: bytes) -> bool:
    """Return whether a Shd or Shd80 has a pattern, or a background color other than white."""
    if len(shading) <= 2:
        return read_integer(shading, 0, 2) >> 5 not in (0, _WHITE_INDEX, 0x7FF)
    has_pattern = read_integer(shading, 8, 2) not in (0, 0xFFFF)
    return has_pattern or not (shading[7:8] == b"\xff" or is_white(shading[4:7].hex()))


def _read_style_properties(style: bytes, base_size: int) -> Properties:
    kind = read_integer(style, 2, 2) & 0xF
    offset = base_size + 4 + 2 * read_integer(style, base_size, 2)
    properties: Properties = {}
    # A paragraph style has paragraph properties, after a style index, and character properties.
    for prefix_size in {_PARAGRAPH_KIND: (2, 0), _CHARACTER_KIND: (0,)}.get(kind, ()):
        size = read_integer(style, offset, 2)
        properties |= parse_properties(style[offset + 2 + prefix_size : offset + 2 + size])
        offset += 2 + size + size % 2
    return properties


def _read_fonts(data: bytes) -> list[str]:
    fonts, offset = [], 4
    while offset < len(data):
        end = offset + 1 + data[offset]
        fonts.append(decode_string(data[offset + _FONT_NAME_OFFSET : end]))
        offset = end
    return fonts
