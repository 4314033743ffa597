"""Keeps the formats, labels and fields of an RTF file through its conversion by anydoc.

anydoc decodes the text, but drops or misreads these. So `preprocess_rtf` inserts Unicode
noncharacters as markers, and `resolve_markers` interprets them in the converted text.
"""

import re
from collections import defaultdict
from dataclasses import dataclass, field, replace
from itertools import product

from pkb_ingest.parsers.common.document_model import Item, Table, Text
from pkb_ingest.parsers.common.numbering import BULLET
from pkb_ingest.parsers.common.runs import (
    MAX_HIDDEN_FONT_SIZE,
    PLAIN,
    Run,
    RunFormat,
    ShiftClassifier,
    is_white,
    join_runs,
)
from pkb_ingest.parsers.common.symbols import Script, format_checkbox
from pkb_ingest.parsers.common.unreadable_objects import get_placeholder
from pkb_ingest.parsers.office import fields

_SYMBOL_FONTS = ("", "symbol", "wingdings", "wingdings 2")
_SCRIPTS: dict[str, Script | None] = {
    "super": "superscript",
    "sub": "subscript",
    "nosupersub": None,
}
# Each of these markers sets the format of the text that follows it.
_FORMATS = {
    chr(code): RunFormat(font, script, is_struck)
    for code, (font, script, is_struck) in enumerate(
        product(_SYMBOL_FONTS, _SCRIPTS.values(), (False, True)), 0xFDD0
    )
} | {"\ufdea": RunFormat(shift="superscript"), "\ufdeb": RunFormat(shift="subscript")}
_MARKERS = {run_format: marker for marker, run_format in _FORMATS.items()}
_CODE_START, _CODE_END, _LABEL_START, _LABEL_END = "\ufdec\ufded\ufdee\ufdef"
_MARKER = re.compile("([\ufdd0-\ufdef])")
_MARKED_CODE = re.compile(f"{_CODE_START}([^{_CODE_START}{_CODE_END}]*){_CODE_END}")
_MARKED_LABEL = re.compile(f"{_LABEL_START}([^{_LABEL_START}{_LABEL_END}]*){_LABEL_END}")

_TOKEN = re.compile(
    rb"(?P<text>(?:[^\\{}]++|\\'..|\\[\\{}~_-]|\\u-?\d++ ?|\\e[mn]dash ?)++)"
    rb"|(?:\\\*\s*)?\\(?P<word>[a-zA-Z]++)(?P<value>-?\d{1,10})? ?|\\?.",
    re.DOTALL,
)
_CONVERTED_CODE = re.compile(rb"(?:[\s{}]|\\[a-z]++-?\d*+){0,200}+(?:eq|symbol)\b", re.IGNORECASE)
_ROW_DEFINITION = re.compile(rb"(?:\s*+\\(?!nestrow)[a-z]++-?\d*+)++", re.IGNORECASE)
_BACKGROUND = re.compile(rb"\\shpfblwtxt1|\\background\b")
_CELL_SHADING = re.compile(rb"\\(?:cl|tr)(?:cbpat|shdng)(?:raw)?[1-9]")
# Their text is not document text.
_RAW_DESTINATIONS = {
    *("fonttbl", "colortbl", "stylesheet", "info", "listtable", "listoverridetable", "pict"),
    *("mmath", "bkmkstart", "fldinst", "objclass", "objdata", "ffl", "panose", "falt", "sp", "pn"),
}
_CHARACTER_WORDS = {
    *("f", "cf", "fs", "v", "deleted", "strike", "striked", "highlight", "cb", "chcbpat"),
    *("chshdng", "outl", "shad", "up", "dn"),
}
_PARAGRAPH_WORDS = {"cbpat", "shading", "intbl", "itap"}
_CONTRAST_WORDS = ("highlight", "cb", "chcbpat", "chshdng", "outl", "shad", "cbpat", "shading")
_LIST_WORDS = ("ls", "pnlvlbody", "pnlvlblt", "pndec")
_CHECKBOX_TYPE, _DROPDOWN_TYPE, _DEFAULT_RESULT = 1, 2, 25
_DEFAULT_FONT_SIZE = 24


@dataclass
class _Container:
    """A field or an embedded object."""

    is_object: bool
    values: dict[str, int] = field(default_factory=dict)
    # The entries of a drop-down list, or the class of an object, as RTF.
    texts: list[bytes] = field(default_factory=list)
    has_converted_code: bool = False


@dataclass
class _Group:
    # Shared with the parent group, so a change replaces it.
    values: dict[str, int] = field(default_factory=dict)
    script: Script | None = None
    destination: str = ""
    is_dropped: bool = False
    is_in_text_box: bool = False
    container: _Container | None = None
    # What to insert at the end of this group alone.
    closing: _Container | str | None = None


def preprocess_rtf(data: bytes) -> bytes:
    return _Preprocessor(data).rewrite()


class _Preprocessor:
    def __init__(self, data: bytes) -> None:
        self._data = data
        self._groups = [_Group()]
        self._fonts: defaultdict[int, bytes] = defaultdict(bytes)
        self._colors = [bytearray(3)]
        self._shifts = ShiftClassifier()
        # By table depth, where the first cell of the current nested row ends in the output.
        self._first_cell_offsets: dict[int, int] = {}
        self._has_background = _BACKGROUND.search(data) is not None
        self._has_shaded_cells = _CELL_SHADING.search(data) is not None
        # Writers store each list label as text, for readers that do not compute it.
        self._has_labels = b"\\listtext" in data or b"\\pntext" in data

    def rewrite(self) -> bytes:
        output, offset = bytearray(), 0
        while token := _TOKEN.match(self._data, offset):
            group, offset = self._groups[-1], token.end()
            if token[0] == b"{":
                self._groups.append(replace(group, closing=None))
                output += b"{"
            elif token[0] == b"}":
                output += self._close_group() + b"}"
            elif token["word"] == b"bin":
                offset += max(0, int(token["value"] or 0))
                output += b"" if group.is_dropped else self._data[token.start() : offset]
            elif group.is_dropped:
                continue
            elif token["word"] in (b"nestcell", b"nesttableprops"):
                self._copy_row_definition(token, group.values.get("itap", 0), output)
                output += token[0]
            elif token["word"]:
                output += self._rewrite_word(token, group)
            else:
                output += self._rewrite_text(token[0], group) if token["text"] else token[0]
        return bytes(output)

    def _copy_row_definition(self, token: re.Match[bytes], depth: int, output: bytearray) -> None:
        """Copy a nested row's definition, which follows its cells, to where anydoc expects it."""
        first_cell_offset = self._first_cell_offsets.setdefault(depth, len(output))
        if token["word"] == b"nesttableprops":
            del self._first_cell_offsets[depth]
            if definition := _ROW_DEFINITION.match(self._data, token.end()):
                output[first_cell_offset:first_cell_offset] = b"{%s}" % definition[0]

    def _close_group(self) -> bytes:
        group = self._groups.pop() if len(self._groups) > 1 else self._groups[0]
        if isinstance(group.closing, _Container):
            return self._rewrite_text(_format_container(group.closing), group)
        return _encode_text(group.closing or "")

    def _rewrite_word(self, token: re.Match[bytes], group: _Group) -> bytes:
        word, value, container = token["word"].decode(), int(token["value"] or 1), group.container
        if word in _CHARACTER_WORDS or word in _PARAGRAPH_WORDS:
            group.values = group.values | {word: value}
        elif word in ("par", "cell"):
            self._shifts = ShiftClassifier()
        elif word == "shptxt":
            group.is_in_text_box = True
        elif word == "pict" and group.destination == "sp":
            # anydoc skips a shape's properties, one of which is a floating picture.
            group.destination = word
            return b"\\shppict" + token[0]
        elif word in ("plain", "pard"):
            kept_words = _PARAGRAPH_WORDS if word == "plain" else _CHARACTER_WORDS
            group.values = {key: group.values[key] for key in group.values.keys() & kept_words}
            group.script = None if word == "plain" else group.script
        elif word in _SCRIPTS:
            group.script = _SCRIPTS[word] if value else None
        elif word in ("red", "green", "blue"):
            self._colors[-1][("red", "green", "blue").index(word)] = value & 0xFF
        elif word in ("field", "object"):
            group.container = group.closing = _Container(is_object=word == "object")
        elif word in ("listtext", "pntext"):
            group.closing = _LABEL_END
            return _encode_text(_LABEL_START)
        elif word in _LIST_WORDS and self._has_labels and not group.destination:
            return b"{}"
        elif word == "fldinst" and container and _CONVERTED_CODE.match(self._data, token.end()):
            container.has_converted_code, group.closing = True, _CODE_END
            return _encode_text(_CODE_START)
        elif word in ("fftype", "ffres", "ffdefres") and container:
            container.values[word] = value
        elif word == "shprslt" or (container and _is_replaced_content(word, container)):
            group.is_dropped = True
            return b""
        elif word in _RAW_DESTINATIONS:
            group.destination = word
            if word in ("ffl", "objclass") and container:
                container.texts.append(b"")
        return token[0]

    def _rewrite_text(self, text: bytes, group: _Group) -> bytes:
        if group.destination == "fldinst" and group.container and b"FORMCHECKBOX" in text:
            group.container.values["fftype"] = _CHECKBOX_TYPE
        elif group.destination == "fonttbl":
            self._fonts[group.values.get("f", 0)] += text[:100]
        elif group.destination == "colortbl":
            self._colors += (bytearray(3) for _ in range(text.count(b";")))
        elif group.destination in ("ffl", "objclass") and group.container and group.container.texts:
            group.container.texts[-1] += text
        if group.destination or not text.strip(b"\r\n"):
            return text
        if self._is_hidden(group):
            return b"{}"
        font = self._fonts[group.values.get("f", -1)][:100].partition(b";")[0]
        font_name = font.strip().decode("latin-1").lower()
        run_format = RunFormat(
            font_name if font_name in _SYMBOL_FONTS else "",
            group.script,
            bool(group.values.get("strike") or group.values.get("striked")),
        )
        if run_format == PLAIN:
            shift = group.values.get("up", 0) - group.values.get("dn", 0)
            font_size = group.values.get("fs", _DEFAULT_FONT_SIZE)
            run_format = RunFormat(shift=self._shifts.classify_run(shift, font_size, len(text)))
        if run_format == PLAIN:
            return text
        return _encode_text(_MARKERS[run_format]) + text + _encode_text(_MARKERS[PLAIN])

    def _is_hidden(self, group: _Group) -> bool:
        values = group.values
        if values.get("v") or values.get("deleted"):
            return True
        color_index = values.get("cf", 0)
        return 0 < values.get("fs", 0) <= MAX_HIDDEN_FONT_SIZE or (
            0 < color_index < len(self._colors)
            and is_white(self._colors[color_index].hex())
            and not (
                self._has_background
                or group.is_in_text_box
                or any(map(values.get, _CONTRAST_WORDS))
            )
            and not (self._has_shaded_cells and values.get("intbl"))
        )


def _is_replaced_content(word: str, container: _Container) -> bool:
    if container.is_object:
        return word == "pict"
    is_control = container.values.get("fftype") in (_CHECKBOX_TYPE, _DROPDOWN_TYPE)
    return word == "fldrslt" and (is_control or container.has_converted_code)


def _format_container(container: _Container) -> bytes:
    if container.is_object:
        placeholder = get_placeholder(b"".join(container.texts).decode("latin-1"))
        # anydoc reads only the result of an object.
        return b"{\\result%s}" % _encode_text(placeholder)
    value = container.values.get("ffres", _DEFAULT_RESULT)
    value = container.values.get("ffdefres", 0) if value == _DEFAULT_RESULT else value
    if container.values.get("fftype") == _CHECKBOX_TYPE:
        return _encode_text(format_checkbox(bool(value)))
    return b"{%s}" % container.texts[value] if 0 <= value < len(container.texts) else b""


def _encode_text(text: str) -> bytes:
    """Return `text` as a group of Unicode escapes, whose values are signed 16-bit integers."""
    escapes = (b"\\u%d " % ((ord(character) ^ 0x8000) - 0x8000) for character in text)
    return b"{\\uc0%s}" % b"".join(escapes) if text else b""


def resolve_markers(item: Item) -> Item:
    if isinstance(item, Text):
        return replace(item, text=_resolve_text(item.text))
    if isinstance(item, Table):
        return Table([[c._replace(text=_resolve_text(c.text)) for c in row] for row in item.rows])
    return item


def _resolve_text(text: str) -> str:
    if not _MARKER.search(text):
        return text
    text = _MARKED_LABEL.sub(lambda label: _format_label(label[1]), text)
    text = _MARKED_CODE.sub(lambda code: _convert_code(code[1]), text)
    return join_runs(_split_runs(text)).strip()


def _format_label(marked_text: str) -> str:
    label = join_runs(_split_runs(marked_text)).strip()
    if not label:
        return ""
    # Word's second bullet is the letter o.
    return f"{label if any(map(str.isalnum, label)) and label != 'o' else BULLET} "


def _convert_code(marked_text: str) -> str:
    runs = (part for run in _split_runs(marked_text) for part in fields.create_code_runs(*run))
    return fields.convert_field(join_runs(runs)) or ""


def _split_runs(text: str) -> list[Run]:
    first, *parts = _MARKER.split(text)
    formats = (_FORMATS.get(marker, PLAIN) for marker in parts[::2])
    return [(first, PLAIN), *zip(parts[1::2], formats, strict=True)]
