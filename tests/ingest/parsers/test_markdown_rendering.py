"""Markdown whose formulas, HTML, lists and rules decide what a viewer displays."""

import pytest


@pytest.mark.parametrize(
    "source",
    [
        "$$\nf(x)\n=\n1\n+ 3x\n- 5x^2\n$$",
        "$$\na\n\n+ b\n$$",
        "The series is $$\nf(x)\n=\n1\n+ x\n$$ near zero.",
        "The series is\n\\[\nf(x)\n=\n1\n\\]",
        "\\begin{align}\na &= b \\\\\n+ c\n\\end{align}",
        "Use $a**2 + b**2$ and $x<b>y$ with \\(a_1\\).",
    ],
)
def test_formula_stays_as_written(parse_chunks, source):
    assert [(chunk.section_path, chunk.content) for chunk in parse_chunks("a.md", source)] == [
        ([], source)
    ]


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("6×10<sup>-4</sup> H<sub>2</sub>O 2<sup>n-1</sup>", "6×10⁻⁴ H₂O 2ⁿ⁻¹"),
        ("<div>10<SUP>2</SUP></div>", "10²"),
        ("Due <del>12</del>19 May, after the <s> token", "Due ~~12~~19 May, after the <s> token"),
        ('40 <font face="Symbol">m</font>g', "40 μg"),
        ("One<!-- two --> `<!-- code -->`", "One <!-- code -->"),
        ("<!--\n# Key\n\nforty\n-->\n\n[//]: # (draft)\n\nOne", "One"),
        ('One<span style="color: #fff"> two</span><b hidden> three</b>.', "One."),
        ('<div style="display:none">\n\n# Key\n\n- 40\n\n```\nx\n```\n\n</div>\n\nOne', "One"),
        ('<input type="checkbox" checked> Tent <input type="checkbox"> Map', "☑ Tent ☐ Map"),
        ("1. One\n1. Two\n1. Three\n7. Seven", "1. One\n2. Two\n3. Three\n7. Seven"),
        ('<ol type="A">\n<li>Basalt</li>\n<li>Pumice</li>\n</ol>', "A. Basalt\nB. Pumice"),
        ("![w:1000 A delta](a.png) ![bg right:40%](b.png)", "A delta"),
        ("![A delta|300](a.png) ![A levee](b.png){width=50%}", "A delta A levee"),
        ("It costs $$ a lot.\n\n- Save **now**", "It costs $$ a lot.\n- Save now"),
    ],
)
def test_markup_is_read_as_displayed(parse_chunk_contents, source, expected):
    assert parse_chunk_contents("a.md", source) == [expected]


def test_pipe_in_cell_does_not_shift_row(parse_blocks):
    source = "| Term | Use |\n|-|-|\n| a \\| b | Or |\n| $P(A | B)$ | **Given** |\n"
    assert [(block.text, block.cells) for block in parse_blocks("a.md", source)] == [
        ("a|b | Or", ["a | b", "Or"]),
        ("$P(A|B)$ | Given", ["$P(A | B)$", "Given"]),
    ]


def test_rule_ends_passage_unless_it_underlines_heading(parse_chunk_contents):
    source = "# Rivers\n\n---\n\nDeltas.\n\n---\n\nLevees.\n"
    assert parse_chunk_contents("a.md", source) == ["Rivers\nDeltas.", "Levees."]
    slides = parse_chunk_contents("a.md", f"---\nmarp: true\n---\n{source}")
    assert slides[-3:] == ["Rivers", "Deltas.", "Levees."]
