"""Converts presentation MathML to LaTeX."""

import re

from lxml import etree

_TEMPLATES = {
    "mfrac": r"\frac{{{0}}}{{{1}}}",
    "mroot": r"\sqrt[{1}]{{{0}}}",
    "msup": "{0}^{{{1}}}",
    "msub": "{0}_{{{1}}}",
    "msubsup": "{0}_{{{1}}}^{{{2}}}",
    "mover": r"\overset{{{1}}}{{{0}}}",
    "munder": r"\underset{{{1}}}{{{0}}}",
    "munderover": "{0}_{{{1}}}^{{{2}}}",
}
_IGNORED_TAGS = ("annotation", "annotation-xml", "mphantom")
_RESERVED_CHARACTER = re.compile(r"[{}%$#&]")
_INVISIBLE_OPERATOR = re.compile("[\u2061-\u2064]")


def convert_mathml(math: etree._Element) -> str:
    """Return the formula of a `math` element between dollar signs. The author's TeX comes first."""
    annotations = (
        element.text
        for element in math.iter(etree.Element)
        if element.get("encoding") in ("application/x-tex", "TeX")
    )
    latex = " ".join((next(annotations, "") or _convert(math) or math.get("alttext", "")).split())
    delimiter = "$$" if math.get("display") == "block" else "$"
    return latex and f"{delimiter}{latex}{delimiter}"


def _convert(element: etree._Element) -> str:
    name = re.split("[}:]", str(element.tag))[-1]
    if name in _IGNORED_TAGS:
        return ""
    parts = [_convert(child) for child in element.iterchildren(etree.Element)]
    if not parts:
        text = _INVISIBLE_OPERATOR.sub("", (element.text or "").strip())
        text = _RESERVED_CHARACTER.sub(r"\\\g<0>", text)
        return rf"\text{{{text}}}" if name == "mtext" and text else text
    if template := _TEMPLATES.get(name):
        if name == "mfrac" and re.fullmatch(r"0[a-z]*", element.get("linethickness", "")):
            template = r"{{{0} \atop {1}}}"
        elif name.startswith("msu") and " " in parts[0]:
            parts[0] = f"{{{parts[0]}}}"
        return template.format(*parts, "", "")
    match name:
        case "msqrt":
            return rf"\sqrt{{{' '.join(parts)}}}"
        case "mfenced":
            content = element.get("separators", ",")[:1].join(parts)
            return f"{element.get('open', '(')}{content}{element.get('close', ')')}"
        case "mtable":
            return r"\begin{matrix}" + r" \\ ".join(parts) + r"\end{matrix}"
        case "mtr":
            return " & ".join(parts)
    return " ".join(filter(None, parts))
