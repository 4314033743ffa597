"""The macros and environments that the converter knows, and their arguments.

In an argument specification, `{` is a required argument, `[` an optional one and `*` a star.
"""

from typing import Any

from pylatexenc import latex2text, latexwalker, macrospec

from pkb_ingest.parsers.latex.preprocessing import VERBATIM_MACRO


def _expand(names_by_value: dict[str, str]) -> dict[str, str]:
    return {name: value for value, names in names_by_value.items() for name in names.split()}


HEADING_LEVELS = {
    **{"title": 1, "part": 2, "chapter": 3, "section": 4, "subsection": 5, "subsubsection": 6},
    **{"frametitle": 7, "paragraph": 8, "subparagraph": 9},
}
# They print nothing that belongs to the text.
IGNORED_MACROS = _expand(
    {
        "": "centering raggedright raggedleft noindent indent maketitle titlepage"
        " listoffigures listoftables clearpage cleardoublepage newpage appendix frontmatter"
        " mainmatter backmatter tiny scriptsize footnotesize small normalsize large Large LARGE"
        " huge Huge bfseries itshape scshape slshape upshape mdseries rmfamily sffamily ttfamily"
        " normalfont bf it em rm sf tt sc sl smallskip medskip bigskip vfill hline hrule pause"
        " protect relax selectfont sloppy qedhere makeatletter makeatother endhead"
        " endfirsthead endfoot endlastfoot onecolumn singlespacing onehalfspacing doublespacing"
        " begingroup endgroup leavevmode nobreak allowbreak unskip ignorespaces fi else"
        " hrulefill dotfill strut heiti songti kaishu fangsong / - @ !",
        "[": "toprule midrule bottomrule addlinespace pagebreak nopagebreak printbibliography"
        " footnotemark tableofcontents",
        "*{": "hspace vspace",
        "{": "label index input include includeonly subfile bibliography bibliographystyle"
        " addbibresource pagestyle thispagestyle pagenumbering phantom hphantom vphantom cline"
        " cmidrule hypersetup graphicspath nocite linespread lstset tikzset geometry zihao"
        " stepcounter refstepcounter selectlanguage column",
        "[{": "documentclass usepackage color rowcolor cellcolor pagecolor lstinputlisting"
        " captionsetup usetheme includepdf",
        "*[{": "includegraphics",
        "{{": "setlength addtolength setcounter addtocounter fontsize markboth extramarks"
        " setbeamercolor setbeamerfont",
        "[{{": "rule inputminted",
        "{{{": "definecolor addcontentsline",
        "{[": "newcounter setbeamertemplate",
        "*{[{[": "newtheorem",
        "*{[[{{": "newenvironment renewenvironment",
    }
)
# Only their last argument is text.
WRAPPER_MACROS = _expand(
    {
        "{": "textbf textit textrm textsf texttt textsc textsl textup textmd textnormal text emph"
        " underline uline mbox fbox hl alert structure centerline",
        "[{": "makecell shortstack",
        "[[{": "makebox framebox",
        "[{{": "textcolor colorbox parbox rotatebox hyperlink",
        "{[{": "scalebox raisebox",
        "{{": "foreignlanguage",
        "{{{": "multicolumn resizebox fcolorbox",
        "[{[{[{": "multirow",
    }
)
REFERENCE_MACROS = _expand(
    {
        "*{": "ref eqref pageref autoref cref Cref nameref",
        "*[[{": "cite citep citet citealp citeauthor citeyear parencite textcite autocite",
    }
)
STRIKE_MACROS = _expand({"{": "sout st xout cancel deleted"})
# The last ones are from the exam class.
ITEM_MACROS = _expand({"[": "item question subpart", "": "choice CorrectChoice", "[{": "bibitem"})
NOTE_MACROS = _expand({"[{": "footnote footnotetext thanks marginpar note"})
PARAGRAPH_MACROS = _expand({"[{": "author date subtitle institute framesubtitle keywords"})
_OTHER_MACROS = _expand(
    {
        "{": f"textsuperscript textsubscript ensuremath enquote ce {VERBATIM_MACRO}",
        "[{": "num si unit ang",
        "[{{": "SI qty numrange",
        "[{{{": "SIrange qtyrange",
        "*[{": "caption",
        "{[{": "captionof",
    }
)
KNOWN_MACROS = {
    **dict.fromkeys(HEADING_LEVELS, "*[{"),
    # In the exam class, `\part` has no title.
    "part": "*[",
    **IGNORED_MACROS,
    **WRAPPER_MACROS,
    **REFERENCE_MACROS,
    **STRIKE_MACROS,
    **ITEM_MACROS,
    **NOTE_MACROS,
    **PARAGRAPH_MACROS,
    **_OTHER_MACROS,
}
# A document's own definitions of these only change their appearance.
STRUCTURAL_MACROS = {*HEADING_LEVELS, *IGNORED_MACROS, "item", "caption", "footnote", "emph"}

TABLE_ENVIRONMENTS = _expand({"[{": "tabular longtable", "{[{": "tabular* tabularx tabulary"})
MATH_ENVIRONMENTS = {"equation", "align", "alignat", "flalign", "gather", "multline", "eqnarray"}
MATH_ENVIRONMENTS |= {"displaymath", "math"}
DRAWING_ENVIRONMENTS = {"tikzpicture", "picture", "pspicture", "circuitikz", "tikzcd"}
# The label of each list's items. It is empty if the list's depth decides.
LIST_LABELS = {
    **dict.fromkeys(("enumerate", "compactenum", "inparaenum"), ""),
    **dict.fromkeys(("itemize", "compactitem", "description", "thebibliography"), "-"),
    **{"questions": "1.", "parts": "(a)", "subparts": "i.", "choices": "A.", "oneparchoices": "A."},
}
# The name that starts each of these environments.
ENVIRONMENT_NAMES = {
    name: full_name.capitalize()
    for full_name, abbreviations in {
        **{"theorem": "thm", "lemma": "lem", "proposition": "prop", "corollary": "cor"},
        **{"definition": "defn", "remark": "rem", "example": "", "exercise": "", "problem": ""},
        **{"proof": "", "solution": "", "abstract": "", "claim": ""},
    }.items()
    for name in (full_name, *abbreviations.split())
}
_ENVIRONMENT_ARGUMENTS = {
    **dict.fromkeys((*LIST_LABELS, *ENVIRONMENT_NAMES, "frame", "columns", "algorithm"), "["),
    **TABLE_ENVIRONMENTS,
    **_expand(
        {
            "{": "thebibliography spacing adjustbox otherlanguage",
            "[[[{": "minipage subfigure subtable column",
            "[{[{": "wrapfigure wraptable",
        }
    ),
}

# The prefixes and units of siunitx.
UNIT_SYMBOLS = dict(
    entry.split("=")
    for entry in [
        "femto=f",
        "pico=p",
        "nano=n",
        "micro=μ",
        "milli=m",
        "centi=c",
        "deci=d",
        "hecto=h",
        "kilo=k",
        "mega=M",
        "giga=G",
        "tera=T",
        "metre=m",
        "meter=m",
        "gram=g",
        "kilogram=kg",
        "second=s",
        "minute=min",
        "hour=h",
        "day=d",
        "litre=L",
        "liter=L",
        "mole=mol",
        "kelvin=K",
        "celsius=°C",
        "degreeCelsius=°C",
        "degree=°",
        "ampere=A",
        "volt=V",
        "ohm=Ω",
        "watt=W",
        "joule=J",
        "newton=N",
        "pascal=Pa",
        "hertz=Hz",
        "farad=F",
        "coulomb=C",
        "tesla=T",
        "henry=H",
        "electronvolt=eV",
        "radian=rad",
        "percent=%",
        "per=/",
        "squared=²",
        "cubed=³",
    ]
)
# The characters that pylatexenc lacks or spells otherwise.
SYMBOLS = {
    **dict.fromkeys((" ", ",", ";", ":", "quad", "qquad", "hfill", "enspace", "newblock"), " "),
    **dict.fromkeys(("\\", "newline", "linebreak", "\n"), "\n"),
    **{
        "LaTeX": "LaTeX",
        "TeX": "TeX",
        "today": "",
        "xspace": "",
        "and": ", ",
        "textbackslash": "\\",
    },
    **{"textdegree": "°", "textcelsius": "°C", "textmu": "μ", "textminus": "−", "S": "§"},
}

_TEXT_CONTEXT = latex2text.get_default_latex_context_db()
_SYMBOL_CONVERTER = latex2text.LatexNodes2Text(_TEXT_CONTEXT)


def create_parser_context() -> Any:
    context = latexwalker.get_default_latex_context_db()
    context.add_context_category(
        "document",
        prepend=True,
        macros=[macrospec.MacroSpec(*entry) for entry in KNOWN_MACROS.items()],
        environments=[macrospec.EnvironmentSpec(*it) for it in _ENVIRONMENT_ARGUMENTS.items()],
    )
    return context


def convert_symbol(node: Any) -> str | None:
    """Return the text of an accent, symbol or ligature, or None if `node` is an unknown macro."""
    is_macro = isinstance(node, latexwalker.LatexMacroNode)
    if is_macro and _TEXT_CONTEXT.get_macro_spec(node.macroname) is None:
        return None
    try:
        return str(_SYMBOL_CONVERTER.node_to_text(node))
    except AttributeError, IndexError, KeyError, TypeError, ValueError:  # An argument is missing.
        return None
