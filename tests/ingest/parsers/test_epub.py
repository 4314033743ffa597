import pytest

from pkb.errors import PkbError
from pkb_study.books import outline
from testkit.samples.packages import create_epub


def format_entry(url, title, children=""):
    return f'<li><a href="text/{url}">{title}</a>{children and f"<ol>{children}</ol>"}</li>'


def list_locations(blocks):
    return [
        (block.text, block.locator.chapter, block.locator.section_path)
        for block in blocks
        if block.role != "heading"
    ]


def test_documents_are_chapters_without_a_table_of_contents(parse_blocks):
    book = create_epub(["<p>One.</p>", "<h1>Sea</h1><p>Two&nbsp;m<sup>2</sup>.</p>"])
    assert list_locations(parse_blocks("a.epub", book)) == [
        ("One.", 1, []),
        ("Two m².", 2, ["Sea"]),
    ]


def test_table_of_contents_names_splits_and_joins_documents(parse_blocks):
    points = "".join(
        f'<navPoint><navLabel><text>{title}</text></navLabel><content src="text/{url}"/></navPoint>'
        for title, url in (("Dawn", "1.xhtml"), ("Dusk", "1.xhtml#b"))
    )
    book = create_epub(['<p>DAWN</p><p>One.</p><a id="b"/><p>Two.</p>', "<p>Three.</p>"], points)
    assert list_locations(parse_blocks("a.epub", book)) == [
        ("One.", 1, ["DAWN"]),
        ("Two.", 2, ["Dusk"]),
        ("Three.", 2, ["Dusk"]),
    ]


def test_book_has_the_chapters_of_its_parts(parse_chunks):
    chapters = format_entry("2.xhtml", "Ebb", format_entry("2.xhtml#b", "Mud"))
    book = create_epub(
        [
            "<h1>Part One</h1>",
            '<h1>Ebb</h1><h2>Sand</h2><p>It dries.</p><h2 id="b">Mud</h2><p>It shines.</p>',
            "<h1>Flood</h1><p>It returns.</p>",
        ],
        format_entry("1.xhtml", "Part One", chapters + format_entry("3.xhtml", "Flood")),
    )
    excerpts = [excerpt for chunk in parse_chunks("a.epub", book) for excerpt in chunk.evidence]
    assert [chapter[:2] for chapter in outline.split_into_chapters(excerpts, "a")] == [
        ("Ebb", "Part One\nEbb\nSand\nIt dries.\n\nMud\nIt shines."),
        ("Flood", "Flood\nIt returns."),
    ]


def test_style_sheet_and_note_types_apply(parse_blocks):
    body = """<p>10<span class="e">5</span><span class="h">secret</span>
        <span epub:type="pagebreak">17</span> cells</p><aside epub:type="footnote">Dry.</aside>"""
    book = create_epub(
        [body], members={"book/book.css": ".e{vertical-align:super}.h{display:none}"}
    )
    blocks = parse_blocks("a.epub", book)
    assert [(it.text, it.role) for it in blocks] == [("10⁵ cells", "body"), ("Dry.", "note")]


@pytest.mark.parametrize(("member", "is_rejected"), [("text/1.xhtml", True), ("a.otf", False)])
def test_only_encrypted_text_is_reported_as_drm(parse_blocks, member, is_rejected):
    encryption = f'<encryption><CipherReference URI="book/{member}"/></encryption>'
    book = create_epub(["<p>One.</p>"], members={"META-INF/encryption.xml": encryption})
    if is_rejected:
        with pytest.raises(PkbError, match="protected by DRM"):
            parse_blocks("a.epub", book)
    else:
        assert parse_blocks("a.epub", book)[0].text == "One."
