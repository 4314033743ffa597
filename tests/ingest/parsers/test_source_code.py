import pytest
from hypothesis import given
from hypothesis import strategies as st
from pygments.lexers import get_lexer_by_name

from pkb_ingest.parsers.code.languages import LANGUAGE_BY_EXTENSION

FRAGMENTS = ["def f():", "int g() {", "}", "(", '"""', "/*", "*/", "# a", "@b", "end", "  ", "\t"]
FRAGMENTS += ["\n", "\n\n", "\f", "x = 1;", "function h", "名"]


@pytest.mark.parametrize(
    ("name", "source", "expected"),
    [
        (
            "a.py",
            'import os\n# Doc\n@cache(\n  1,\n)\ndef f():\n    return """\ndef no():\n"""\n\n'
            "class A(B):\n    pass\nf()",
            [("", 1, 1), ("f", 2, 9), ("A", 11, 12), ("", 13, 13)],
        ),
        (
            "a.c",
            'int g(int);\n/*\n * Doc\n */\nchar *\nmake(int v)\n{\n  return "}";\n}\n'
            "int main(void) {\nreturn 0;\n}",
            [("", 1, 1), ("make", 2, 9), ("main", 10, 12)],
        ),
        (
            "a.go",
            "type S struct {\n\ta int\n}\n\n// Do it.\nfunc (s *S) Do() (int, error) {\n}",
            [("S", 1, 3), ("Do", 5, 7)],
        ),
        (
            "a.js",
            "export const f = async (a) => {\n}\nrun(1)\nfunction g() {\n}",
            [("f", 1, 2), ("", 3, 3), ("g", 4, 5)],
        ),
        ("a.rs", "#[test]\npub fn f() {\n}\nimpl A for B {\n}", [("f", 1, 3), ("B", 4, 5)]),
        ("a.rb", "def f\n  1\nend\nclass A\nend", [("f", 1, 3), ("A", 4, 5)]),
        ("a.R", "f <- function(a) {\n a\n}\nplot(x)", [("f", 1, 3), ("", 4, 4)]),
        ("a.m", "function [a,b] = f(x)\na = x;\nend\nfunction g", [("f", 1, 3), ("g", 4, 4)]),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 6 else "",
)
def test_passages_end_between_definitions(parse_chunks, name, source, expected):
    locators = [(it.section_path, it.evidence[0].locators[0]) for it in parse_chunks(name, source)]
    assert [("/".join(path), it.start_line, it.end_line) for path, it in locators] == expected


def test_large_class_is_cut_between_its_methods(parse_blocks):
    body = "        total += values[1] * 2;\n" * 12
    methods = (f"    @Override\n    public int {name}(int a) {{\n{body}    }}\n" for name in "abc")
    blocks = parse_blocks("A.java", f"public class A {{\n    int total;\n{''.join(methods)}}}")
    assert [(block.heading_path, block.locator.start_line) for block in blocks] == [
        (["A"], 1),
        (["A", "a"], 3),
        (["A", "b"], 18),
        (["A", "c"], 33),
    ]
    assert {(block.role, block.language) for block in blocks} == {("code", "java")}


def test_every_language_has_a_lexer():
    for language in set(LANGUAGE_BY_EXTENSION.values()):
        assert language in get_lexer_by_name(language).aliases


@pytest.mark.parametrize("extension", ["py", "c", "m"])
@given(fragments=st.lists(st.sampled_from(FRAGMENTS), max_size=30), count=st.sampled_from([1, 20]))
def test_every_line_is_kept_at_its_number(parse_blocks, extension, fragments, count):
    source = "a\n" + "".join(fragments) * count
    lines = {
        number: line
        for block in parse_blocks(f"a.{extension}", source)
        for number, line in enumerate(block.text.split("\n"), block.locator.start_line)
        if line
    }
    assert lines == {n: it.rstrip() for n, it in enumerate(source.split("\n"), 1) if it.strip()}
