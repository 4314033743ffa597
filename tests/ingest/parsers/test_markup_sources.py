"""LaTeX and reStructuredText."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

FRAGMENTS = {
    "tex": [
        *("\\section", "\\item", "\\begin{enumerate}", "\\end{enumerate}", "\\begin{tabular}"),
        *("\\end{tabular}", "\\begin{frame}", "\\newcommand", "\\a", "\\SI", "\\verb|", "\\part"),
        *("\\footnote", "\\'", "\\frac", "\\\\", "\\", "\\[", "\\cite", "#1", *"{}[]$&%\n a"),
    ],
    "rst": [
        *(".. ", "note:: ", "math::", "code:: c", "list-table::", "csv-table::", "replace:: "),
        *("|a| ", "====\n", "== ==\n", "* - ", "1. ", ":a: ", ":ref:`a`", "[1]_", "::", "   "),
        *("\n", "\n\n", "word", "`", "*"),
    ],
}


def list_located_texts(blocks):
    return [(it.text, it.locator.start_line, it.locator.end_line) for it in blocks]


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        (r"A \textbf{bold \emph{caf\'e}}---50\% % secret", "A bold café—50%"),
        (r"10\textsuperscript{5} on \sout{12}19 May", "10⁵ on ~~12~~19 May"),
        (r"\SI{5}{\micro\gram} at \(-20^\circ\)", r"5 μg at $-20^\circ$"),
        (r"\begin{equation}\frac{1}{36}\label{a}\end{equation}", r"$$\frac{1}{36}$$"),
        (r"\newcommand{\dose}[2][mg]{#2 #1}\dose{40} or \dose[g]{2}", "40 mg or 2 g"),
        (r"\newcommand{\name}{Homework \#2}\emph{\name}", "Homework #2"),
        (r"\newcommand{\name}{Ours\xspace}\name wins", "Ours wins"),
        (r"\begin{verbatim}[a] \b\end{verbatim}", r"[a] \b"),
        (r"See \url{http://a.test/b%20c}, \verb|$x%|", "See http://a.test/b%20c, $x%"),
        (r"Seen\textcolor{white}{secret}\phantom{secret}", "Seen"),
        (r"Our \method{} wins, and \other loses", r"Our \method wins, and \other loses"),
    ],
)
def test_latex_prose_loses_markup_and_keeps_values(parse_blocks, source, expected):
    assert [block.text for block in parse_blocks("a.tex", source)] == [expected]


def test_latex_items_have_their_source_lines(parse_blocks):
    source = r"""\documentclass{article}
\newcommand{\site}{the
  pond}
\begin{document}
\section{Method}
\iffalse
secret
\fi
\begin{enumerate}
\item Visit \site.
  \begin{enumerate}[label=\Alph*)]
  \item Wade\footnote{Slowly.} in.
  \end{enumerate}
\item Leave.
\end{enumerate}
\begin{verbatim}
x = 5 % 2
\end{verbatim}
\end{document}
secret"""
    assert list_located_texts(parse_blocks("a.tex", source)) == [
        ("Method", 5, 5),
        ("1. Visit the pond.", 10, 10),
        ("A) Wade in.", 12, 12),
        ("2. Leave.", 14, 14),
        ("x = 5 % 2", 17, 17),
        ("Slowly.", 12, 12),
    ]


def test_latex_table_attaches_spanning_headers(parse_blocks):
    source = r"""\begin{tabular}{lcc}\toprule
        \multirow{2}{*}{Model} & \multicolumn{2}{c}{Score} \\ \cmidrule(lr){2-3}
        & Dev & Test \\ \midrule Base & 1.5 & 2.5 \\ Big & & \textbf{4} \\ \end{tabular}"""
    first, second = parse_blocks("a.tex", source)
    assert first.header_cells == ["Model", "Score Dev", "Score Test"]
    assert [first.cells, second.cells] == [["Base", "1.5", "2.5"], ["Big", "", "4"]]


def test_unclosed_latex_heading_ends_with_its_paragraph(parse_blocks):
    blocks = parse_blocks("a.tex", "\\section{One\n\nText.\n\n\\section{Two}")
    assert [(it.role, it.text) for it in blocks] == [
        ("heading", "One"),
        ("body", "Text."),
        ("heading", "Two"),
    ]


def test_latex_drawing_is_marked_and_reported(parse_slices):
    [result] = parse_slices("a.tex", "See:\n\\begin{tikzpicture}\\draw (0,0);\\end{tikzpicture}")
    assert [block.text for block in result.blocks] == ["See:", "[unreadable object]"]
    assert [warning.code for warning in result.warnings] == ["latex_drawings_not_searchable"]


def test_recursive_latex_macro_has_bounded_output(parse_blocks):
    blocks = parse_blocks("a.tex", r"\def\a{" + r"word \a" * 50 + r"}Start \a{} end")
    assert blocks[0].text.startswith("Start word")
    assert sum(len(block.text) for block in blocks) < 500_000


def test_restructured_text_items_have_their_source_lines(parse_blocks):
    source = r"""=====
Guide
=====

.. secret

|name| has 10\ :sup:`5` cells, :math:`x^2`
and :ref:`a guide <target>`.

1. Steps
========

B. Rinse
C. Dry

.. versionadded:: 2.0

   Unknown directives keep their text.

.. code-block:: python
   :linenos:

   x = 1

====  =====
Name  Score
====  =====
Ann   7
====  =====

.. |name| replace:: The *dish*
"""
    blocks = parse_blocks("a.rst", source)
    assert list_located_texts(blocks) == [
        ("Guide", 1, 3),
        ("The dish has 10⁵ cells, $x^2$\nand a guide.", 7, 8),
        ("1. Steps", 10, 11),
        ("B. Rinse", 13, 13),
        ("C. Dry", 14, 14),
        ("2.0", 16, 16),
        ("Unknown directives keep their text.", 18, 18),
        ("x = 1", 23, 23),
        ("Ann | 7", 26, 28),
    ]
    assert blocks[-1].heading_path == ["Guide", "1. Steps"]


@pytest.mark.parametrize(
    ("extension", "template"),
    [
        ("tex", r"\input{PATH}\lstinputlisting{PATH}"),
        ("rst", ".. include:: PATH"),
        ("rst", ".. raw:: html\n   :file: PATH"),
        ("rst", ".. csv-table::\n   :file: PATH"),
    ],
)
def test_included_file_is_not_read(parse_chunk_contents, tmp_path, extension, template):
    (linked := tmp_path / "linked.txt").write_text("secret")
    source = f"Before\n\n{template.replace('PATH', str(linked))}\n\nAfter"
    expected = "Before\n[unreadable object]\nAfter" if extension == "rst" else "Before\nAfter"
    assert parse_chunk_contents(f"a.{extension}", source) == [expected]


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        (".. raw:: html\n\n   <h1>10<sup>5</sup></h1><script>x</script>", [("10⁵", 1, 3)]),
        (".. raw:: html\n   <p>Due in May</p>", [("Due in May", 1, 2)]),
        (".. raw:: latex\n\n   \\newpage \\textbf{Due} in May", [("Due in May", 1, 3)]),
        (".. raw:: manpage\n\n   .B Due", [(".B Due", 1, 3)]),
        ("5 |unit|\n\n.. |unit| raw:: html\n\n   &mu;g", [("5 μg", 1, 1)]),
        (".. code:: c\n   x = 1;", [("x = 1;", 2, 2)]),
        (".. toctree::\n   :caption: Weeks\n\n   tides", [("Weeks\n\ntides", 1, 4)]),
        (".. include:: <isonum.txt>\n\nText", [("Text", 3, 3)]),
    ],
)
def test_restructured_text_directive_keeps_its_content(parse_slices, source, expected):
    [result] = parse_slices("a.rst", source)
    assert (list_located_texts(result.blocks), list(result.warnings)) == (expected, [])


@pytest.mark.parametrize(
    "directive", ["literalinclude:: a.py", "raw:: html\n   :file: a", "csv-table::\n   :file: a"]
)
def test_restructured_text_included_file_warns(parse_warnings, directive):
    assert parse_warnings("a.rst", f"Before\n\n.. {directive}") == [
        "Text in included files or drawings cannot be searched. The first is on line 3."
    ]


@pytest.mark.parametrize("extension", FRAGMENTS)
def test_line_numbers_hold_across_windows(parse_blocks, extension):
    source = "".join(f"Paragraph on line {line}.\n\n" for line in range(1, 2400, 2))
    assert list_located_texts(parse_blocks(f"a.{extension}", source)) == [
        (f"Paragraph on line {line}.", line, line) for line in range(1, 2400, 2)
    ]


@pytest.mark.parametrize("extension", FRAGMENTS)
@given(data=st.data())
def test_malformed_markup_is_parsed_with_lines_inside_the_file(parse_blocks, extension, data):
    source = "".join(data.draw(st.lists(st.sampled_from(FRAGMENTS[extension]), max_size=12)))
    blocks = parse_blocks(f"a.{extension}", f"Start\n\n{source}")
    assert blocks[0].text == "Start"
    for block in blocks:
        assert 1 <= block.locator.start_line <= block.locator.end_line <= source.count("\n") + 3


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        (r"12\hspace{1cm}19 and un\hspace{0pt}broken", ["12 19 and unbroken"]),
        (r"\sfrac{1}{3} of 5 \textmu g at 20 \textdegree C", ["1/3 of 5 μg at 20 °C"]),
        (r"\begin{frame}{Tides}{Spring}Text\end{frame}", ["Tides", "Spring", "Text"]),
    ],
)
def test_latex_gaps_and_fractions_keep_their_values(parse_blocks, source, expected):
    assert [block.text for block in parse_blocks("a.tex", source)] == expected
