"""Rewrites a docx file so that its plain text says what Word displays."""

import re
import zipfile
from collections.abc import Iterator
from pathlib import Path

from lxml import etree

from pkb_ingest.parsers.common import symbols
from pkb_ingest.parsers.common.numbering import BULLET
from pkb_ingest.parsers.common.runs import (
    MAX_HIDDEN_FONT_SIZE,
    PLAIN,
    Run,
    RunFormat,
    ShiftClassifier,
    is_white,
    join_runs,
    render_runs,
)
from pkb_ingest.parsers.common.symbols import format_checkbox
from pkb_ingest.parsers.common.unreadable_objects import get_placeholder
from pkb_ingest.parsers.office import fields
from pkb_ingest.parsers.office.preprocessing.docx_styles import (
    Numbering,
    Properties,
    Styles,
    get_attribute,
    get_child_value,
    is_on,
    is_shaded,
    parse_integer,
    read_properties,
)
from pkb_ingest.parsers.office.preprocessing.ooxml import (
    Element,
    PackageEditor,
    get_local_name,
    qualify_name,
    remove_element,
)

_STORY_KINDS = ("footnotes", "endnotes", "comments", "header", "footer")
# A page color, or a shape behind the text.
_BACKGROUND = re.compile(
    rb'behindDoc="(1|true)"|z-index:\s*-|<w:background (?!w:color="(?i:FFFFFF)"/>)'
)
_WATERMARK = re.compile(r"watermark", re.IGNORECASE)
_DEFAULT_PROMPT = re.compile(r"Click (or tap )?(here )?to enter|Choose an item|单击|选择一项")
_SCRIPTS: dict[str, symbols.Script] = {"superscript": "superscript", "subscript": "subscript"}
_TEXT_NAMES = ("t", "instrText")
_NON_TEXT_NAMES = ("rPr", "lastRenderedPageBreak", "softHyphen")


def preprocess_docx(path: Path) -> bytes:
    with zipfile.ZipFile(path) as archive:
        package = PackageEditor(archive)
        [main_part, *_] = package.find_related_parts("", "officeDocument") or ["word/document.xml"]
        related_parts = [
            (kind, package.get_member_name(part))
            for kind, part in package.read_relationships(main_part).values()
            if package.get_size(part)
        ]
        definitions = {
            kind: package.parse_editable(part)
            for kind, part in dict(related_parts).items()
            if kind in ("styles", "numbering")
        }
        stories = {main_part: "document"} | {
            part: kind for kind, part in related_parts if kind in _STORY_KINDS
        }
        rewriter = _StoryRewriter(
            Styles(definitions.get("styles")),
            Numbering(definitions.get("numbering")),
            has_background=any(_BACKGROUND.search(package.read(part)) for part in stories),
        )
        for part, kind in stories.items():
            root = package.parse_editable(part)
            rewriter.rewrite_story(root, is_header=kind in ("header", "footer"))
            package.replace_part(part, root)
        package.rewrite_diagrams_and_charts()
        return package.serialize()


class _StoryRewriter:
    def __init__(self, styles: Styles, numbering: Numbering, has_background: bool) -> None:
        self._styles = styles
        self._numbering = numbering
        self._has_background = has_background

    def rewrite_story(self, root: Element, is_header: bool) -> None:
        _remove_deletions(root)
        self._unwrap_content_controls(root)
        _replace_special_elements(root, is_header)
        fallback_paragraphs = set(root.iterfind(".//{*}Fallback//{*}p"))
        for paragraph in list(root.iter(qualify_name(root, "p"))):
            direct = read_properties(paragraph.find("{*}pPr"))
            properties = self._styles.resolve_properties(direct.get("pStyle", ""), "pPr") | direct
            self._rewrite_runs(paragraph, properties)
            # A text box is stored twice, and counts once.
            if "numId" in properties and paragraph not in fallback_paragraphs:
                self._insert_label(paragraph, properties)

    def _unwrap_content_controls(self, root: Element) -> None:
        for control in list(root.iter("{*}sdt")):
            if _WATERMARK.search(get_child_value(control, "sdtPr/{*}docPartObj/{*}docPartGallery")):
                remove_element(control)
            elif control.find("{*}sdtPr/{*}showingPlcHdr") is not None:
                for run in control.iterfind("{*}sdtContent//{*}r"):
                    style = self._styles.get_name(get_child_value(run, "rPr/{*}rStyle"))
                    for text in run.iterfind("{*}t"):
                        if "placeholder" in style.lower() or _DEFAULT_PROMPT.match(text.text or ""):
                            text.text = ""
        etree.strip_elements(root, "{*}sdtPr", "{*}sdtEndPr", "{*}customXmlPr")
        etree.strip_tags(root, "{*}sdt", "{*}sdtContent", "{*}customXml")

    def _rewrite_runs(self, paragraph: Element, paragraph_properties: Properties) -> None:
        formats: dict[Element, RunFormat] = {}
        shifts = ShiftClassifier()
        for run in _iter_runs(paragraph):
            if get_local_name(run) != "r":
                formats[run] = PLAIN
                continue
            run_format = self._resolve_format(run, paragraph_properties, shifts)
            formats.update((c, run_format) for c in run if get_local_name(c) not in _NON_TEXT_NAMES)
        _replace_fields(formats)
        if all(run_format == PLAIN for run_format in formats.values()):
            return
        # Other content separates runs of the same format.
        runs = [
            (element.text or "", run_format) if get_local_name(element) == "t" else (" ", PLAIN)
            for element, run_format in formats.items()
        ]
        for element, text in zip(formats, render_runs(runs), strict=True):
            if get_local_name(element) == "t":
                _replace_with_text(element, text)

    def _resolve_format(
        self, run: Element, paragraph_properties: Properties, shifts: ShiftClassifier
    ) -> RunFormat:
        direct = read_properties(run.find("{*}rPr"))
        properties = (
            self._styles.resolve_properties(paragraph_properties.get("pStyle", ""), "rPr")
            | self._styles.resolve_properties(direct.get("rStyle", ""), "rPr")
            | direct
        )
        font = properties.get("rFonts", "")
        is_white_on_white = is_white(properties.get("color", "")) and not (
            any(is_on(properties, name) for name in ("shd", "highlight", "outline", "shadow"))
            or "textOutline" in properties
            or is_on(paragraph_properties, "shd")
            or self._may_have_background(run)
        )
        inherited_size = self._styles.resolve_font_size(paragraph_properties.get("pStyle", ""))
        font_size = parse_integer(properties.get("sz", ""), inherited_size)
        length = len(run.findtext("{*}t", ""))
        return RunFormat(
            font if symbols.is_symbol_font(font) else "",
            _SCRIPTS.get(properties.get("vertAlign", "")),
            is_on(properties, "strike") or is_on(properties, "dstrike"),
            is_on(properties, "vanish")
            or is_white_on_white
            or 0 < parse_integer(properties.get("sz", "")) <= MAX_HIDDEN_FONT_SIZE,
            shifts.classify_run(parse_integer(properties.get("position", "")), font_size, length),
        )

    def _may_have_background(self, run: Element) -> bool:
        for ancestor in run.iterancestors("{*}txbxContent", "{*}tc", "{*}tr", "{*}tbl"):
            if get_local_name(ancestor) == "txbxContent":
                return True
            # The properties are the first child.
            if any(map(is_shaded, ancestor[0].iterfind("{*}shd"))):
                return True
            if self._styles.has_shading(get_child_value(ancestor[0], "tblStyle")):
                return True
        return self._has_background

    def _insert_label(self, paragraph: Element, properties: Properties) -> None:
        """Replace the automatic number of `paragraph` with text. Bullets stay as they are."""
        mark = read_properties(paragraph.find("{*}pPr/{*}rPr"))
        is_removed = "del" in mark or "moveFrom" in mark or is_on(mark, "vanish")
        label = "" if is_removed else self._numbering.generate_label(properties)
        if label == BULLET:
            return
        if (direct := paragraph.find("{*}pPr")) is None:
            paragraph.insert(0, direct := paragraph.makeelement(qualify_name(paragraph, "pPr")))
        etree.strip_elements(direct, "{*}numPr")
        _append_path(direct, "numPr", "numId").set(qualify_name(paragraph, "val"), "0")
        if label:
            direct.addnext(run := paragraph.makeelement(qualify_name(paragraph, "r")))
            # The text alone decides whether the paragraph counts as bold.
            _append_path(run, "rPr", "b")
            _replace_with_text(_append_path(run, "t"), f"{label} ")


def _append_path(element: Element, *names: str) -> Element:
    for name in names:
        element = etree.SubElement(element, qualify_name(element, name))
    return element


def _replace_with_text(element: Element, text: str) -> None:
    element.clear(keep_tail=True)
    element.tag, element.text = qualify_name(element, "t"), text
    element.set("{http://www.w3.org/XML/1998/namespace}space", "preserve")


def _iter_runs(parent: Element) -> Iterator[Element]:
    """Yield the runs and equations of a paragraph, without those of its text boxes."""
    for child in parent:
        if get_local_name(child) in ("r", "oMath", "oMathPara"):
            yield child
        elif get_local_name(child) not in ("pPr", "Fallback"):
            yield from _iter_runs(child)


def _remove_deletions(root: Element) -> None:
    for row in root.findall(".//{*}trPr/{*}del/../.."):
        remove_element(row)
    for deletion in list(root.iter("{*}del", "{*}moveFrom")):
        if len(deletion):
            remove_element(deletion)


def _replace_special_elements(root: Element, is_header: bool) -> None:
    for ruby in list(root.iter("{*}ruby")):
        texts = ruby.iterfind("{*}rubyBase//{*}t")
        _replace_with_text(ruby, "".join(text.text or "" for text in texts))
    for symbol in list(root.iter(qualify_name(root, "sym"))):
        code = int(get_attribute(symbol, "char") or "0", 16)
        _replace_with_text(symbol, symbols.decode_symbol(get_attribute(symbol, "font"), code))
    for hyphen in list(root.iter("{*}noBreakHyphen")):
        _replace_with_text(hyphen, "-")
    if is_header:  # WordArt in a header is a watermark, and an object is a logo.
        return
    for shape in root.findall(".//{*}textpath/.."):
        picture = next(shape.iterancestors("{*}pict"), None)
        art_text = next(shape.iterfind("{*}textpath")).get("string")
        if picture is not None and art_text and not _WATERMARK.search(shape.get("id", "")):
            picture.addnext(text := picture.makeelement(picture.tag))
            _replace_with_text(text, f" {art_text} ")
    for embedded in list(root.iter(qualify_name(root, "object"), qualify_name(root, "pict"))):
        ole_object = embedded.find("{*}OLEObject")
        if ole_object is not None:
            _replace_with_text(embedded, get_placeholder(ole_object.get("ProgID", "")))
        elif embedded.find("{*}control") is not None:
            _replace_with_text(embedded, get_placeholder(""))


def _replace_fields(formats: dict[Element, RunFormat]) -> None:
    """Replace each field that stores no result. `formats` has the content of a paragraph's runs."""
    open_fields: list[list[Element]] = []
    for element in formats:
        is_boundary = get_local_name(element) == "fldChar"
        boundary = get_attribute(element, "fldCharType") if is_boundary else ""
        if boundary == "begin":
            open_fields.append([])
        if open_fields:
            open_fields[-1].append(element)
        if boundary == "end" and open_fields:
            begin, *elements = open_fields.pop()
            text = _convert_form_field(begin)
            if text is None:
                text = fields.convert_field(join_runs(_iter_code_runs(elements, formats)))
            if text is not None:
                for part in elements:
                    _replace_with_text(part, "")
                _replace_with_text(begin, text)
                formats[begin] = formats[begin]._replace(font="")
                if open_fields:
                    open_fields[-1].append(begin)


def _iter_code_runs(elements: list[Element], formats: dict[Element, RunFormat]) -> Iterator[Run]:
    for element in elements:
        if get_local_name(element) == "fldChar":
            return
        if get_local_name(element) in _TEXT_NAMES:
            yield from fields.create_code_runs(element.text or "", formats[element])


def _convert_form_field(begin: Element) -> str | None:
    if (checkbox := begin.find("{*}ffData/{*}checkBox")) is not None:
        state = read_properties(checkbox)
        return format_checkbox(is_on(state, "checked" if "checked" in state else "default"))
    if (dropdown := begin.find("{*}ffData/{*}ddList")) is not None:
        state = read_properties(dropdown)
        return fields.get_selected_entry(
            [get_attribute(entry) for entry in dropdown.iterfind("{*}listEntry")],
            parse_integer(state.get("result", state.get("default", ""))),
        )
    return None
