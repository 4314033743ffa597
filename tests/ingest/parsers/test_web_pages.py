import pytest

from pkb.errors import PkbError


@pytest.fixture
def parse_texts(parse_blocks):
    return lambda markup: [block.text for block in parse_blocks("page.html", markup)]


@pytest.mark.parametrize(
    ("markup", "expected"),
    [
        ("4×10<sup>5</sup>, 7×10<sup>-</sup><sup>3</sup>, H<sub>2</sub>O", "4×10⁵, 7×10⁻³, H₂O"),
        ("2<sup>2<sup>n</sup></sup>", "2^(2ⁿ)"),
        ('<style>.e{vertical-align:super}</style>m<span class="e">2</span>', "m²"),
        ("due <s>12</s>19 May, <del>3</del><ins>4</ins>", "due ~~12~~19 May, ~~3~~4"),
        ('40 <font face="Symbol">m</font>g', "40 μg"),
        ("<math><mfrac><mn>1</mn><mn>36</mn></mfrac></math>", r"$\frac{1}{36}$"),
        ("<input type=checkbox checked>tea <input type=checkbox>milk", "☑ tea ☐ milk"),
        ("At <select><option>pier<option selected>ferry</select>", "At ferry"),
        ("<hgroup><h1>IV</h1><p>The Tide</p></hgroup>", "IV The Tide"),
        ("<ruby>汉<rt>hàn</rt></ruby>字", "汉字"),
        ('<div style="background:navy"><p style="color:white">On navy</div>', "On navy"),
        ("<style>@media print{p{display:none}}</style><p>On screen", "On screen"),
        ('<div role="tabpanel" hidden>Second tab</div>', "Second tab"),
        ("<html><body></body></html>After the end", "After the end"),
        ("<font>" * 1500 + "Unclosed tags", "Unclosed tags"),
    ],
    ids=lambda value: value[:20],
)
def test_text_keeps_the_meaning_of_its_markup(parse_texts, markup, expected):
    assert parse_texts(markup) == [expected]


@pytest.mark.parametrize(
    "markup",
    [
        "<!-- secret -->",
        "<script>secret()</script>",
        "<p hidden>secret</p>",
        '<p style="display: none">secret</p>',
        '<style>div > .a {display: none}</style><div><p class="a">secret</p></div>',
        '<p style="visibility:hidden"><b>secret</b></p>',
        '<p style="color:#FFF">secret</p>',
        '<p style="font-size:0">secret</p>',
        '<p style="position:absolute;left:-9999px">secret</p>',
        '<input type="hidden" value="secret">',
        "<nav>Go to <a href='/'>secret</a></nav>",
        '<div role="navigation">secret</div>',
        '<header><ul><li><a href="/">secret</a></ul></header>',
        '<div class="site-menu"><a href="/">secret</a> | <a href="/b">secret</a></div>',
    ],
)
def test_hidden_text_and_navigation_are_dropped(parse_texts, markup):
    assert parse_texts(f"<p>Before</p>{markup}<p>After</p>") == ["Before", "After"]


def test_header_keeps_its_title_and_content_keeps_its_links(parse_texts):
    markup = """<header><h1><a href="/">Botany</a></h1><p>Room 12</p><p><a href="/a">Home</a></p>
        </header><ul><li><a href="a.pdf">Reading one</a></ul>"""
    assert parse_texts(markup) == ["Botany", "Room 12", "- Reading one"]


def test_list_items_keep_their_labels(parse_texts):
    markup = """<ol style="list-style-type:upper-alpha"><li>Rock<ol type="i" start="3"><li>Slate
        </ol><li value="4"><p>Sand<ul><li>Fine</ul></ol>"""
    assert parse_texts(markup) == ["A. Rock", "iii. Slate", "D. Sand", "- Fine"]


def test_tables_keep_their_cells_and_nested_rows(parse_blocks):
    markup = """<table><tr><th>Part<th>Details<tr><td>a | b<td>
        <table><tr><th>Task<th>Weight<tr><td>Model<td>60</table></table>"""
    rows = [block for block in parse_blocks("page.html", markup) if block.role == "table"]
    assert [(row.header_cells, row.cells) for row in rows] == [
        (["Part", "Details"], ["a | b", "[table 1]"]),
        (["Task", "Weight"], ["Model", "60"]),
    ]


def test_code_keeps_its_lines_and_language(parse_blocks):
    [block] = parse_blocks("a.html", '<pre><code class="language-c">if (a)\n  b();</code></pre>')
    assert (block.role, block.language, block.text) == ("code", "c", "if (a)\n  b();")


@pytest.mark.parametrize("encoding", ["cp1251", "utf-8", "utf-16"])
def test_declared_charset_decides_unless_the_page_is_unicode(parse_texts, encoding):
    assert parse_texts('<meta charset="windows-1251"><p>Привет'.encode(encoding)) == ["Привет"]


def test_page_that_is_nested_too_deeply_is_rejected_instead_of_truncated(parse_texts):
    with pytest.raises(PkbError, match="corrupt"):
        parse_texts("<div>" * 3000 + "Lost")


@pytest.mark.parametrize(
    ("css", "body", "expected"),
    [
        ("sub, sup {vertical-align: baseline}", "10<sup>5</sup> H<sub>2</sub>O", ["10⁵ H₂O"]),
        ("span {vertical-align: 33%; font-size: 58%}", "10<span>5</span>", ["10⁵"]),
        (
            "span {position: relative; vertical-align: baseline; top: -.5em; font-size: 75%}",
            "10<span>5</span>",
            ["10⁵"],
        ),
        ("p {display: flex}", "<span>12</span><span>19</span>", ["12", "19"]),
    ],
)
def test_css_layout_does_not_join_numbers(parse_blocks, css, body, expected):
    blocks = parse_blocks("a.html", f"<style>{css}</style><p>{body}</p>")
    assert [block.text for block in blocks] == expected
