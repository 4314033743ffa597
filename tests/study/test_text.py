import pytest
from hypothesis import given
from hypothesis import strategies as st

from pkb.passage.v1.passage_pb2 import Evidence, Locator
from pkb_study.books import outline
from pkb_study.text import pagination, words

FRAGMENTS = [
    "word",
    "don’t",
    "cafe\u0301",
    "😀",
    "👩‍👩‍👧",
    "汉字",
    " ",
    "\r\n",
    "\n\n",
    ". ",
    "-",
    "'",
    "7",
]
TEXTS = st.lists(st.sampled_from(FRAGMENTS) | st.text(max_size=3), max_size=80).map("".join)


@pytest.mark.parametrize(
    ("text", "lemmas"),
    [
        ("The mice WENT running", "the mouse go run"),
        ("It's John’s, isn't it? I'm sure we'd've won", "it john be it i sure we win"),
        ("gone preferred singing wives worse ground", "go prefer sing wife bad ground"),
        ("playing fixed developed crosses swinging", "play fix develop cross swing"),
        ("writing Greeks reed unwilling", "write greek reed unwilling"),
        ("evening striped wines caring hoping them", "evening stripe wine care hope they"),
        ("can't cannot won’t", "can can will"),
        ("the dogs' well-fed owners", "the dog well-fed owner"),
        ("cafe\u0301s CAFÉS ﬁelds won\xadders", "café café field wonder"),
        ("❤️love我爱books 3rd 1984 mp3", "love book mp3"),
        ("x" * 65, ""),
    ],
)
def test_inflected_forms_share_a_family(text, lemmas):
    assert words.compute_family(text) == lemmas


@given(TEXTS)
def test_pagination_preserves_text_and_splits_no_word(text):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(pagination, "PAGE_LENGTH", 100)
        text = " ".join([text[start : start + 20] for start in range(0, len(text), 20)])
        pages = list(pagination.split_pages(text))
    assert "".join(pages) == text
    assert max(map(len, pages)) <= 100
    by_page = [token.text for page in pages for token in words.tokenize(page)]
    assert by_page == [token.text for token in words.tokenize(text)]


@given(TEXTS)
def test_extracted_sentence_contains_token_at_offset(text):
    for token in words.tokenize(text):
        assert token.text in pagination.extract_sentence(text, token.start)


def split_paragraphs(text):
    starts = pagination.find_paragraph_starts(text)
    return [
        pagination.collapse_whitespace(text[a:b])
        for a, b in zip(starts, [*starts[1:], None], strict=True)
    ]


def test_wrapped_lines_are_joined_and_verse_is_not():
    wrapped = (
        "Chapter One\r\n\r\n"
        "The keeper climbed the stairs each evening and lit the great lamp of\r\n"
        "Skerry Point, as Mr. Hale had done before him for thirty years. He\r\nwas not afraid.\r\n"
        "Nobody came."
    )
    assert [len(paragraph) for paragraph in split_paragraphs(wrapped)] == [11, 151, 12]
    assert pagination.extract_sentence(wrapped, wrapped.index("Hale")) == (
        "The keeper climbed the stairs each evening and lit the great lamp of Skerry Point, "
        "as Mr. Hale had done before him for thirty years."
    )
    verse = ["The tide goes out", "and leaves the sand", "for gulls to read"]
    assert split_paragraphs("\n".join(verse)) == verse


def create_evidence(text, *path, page=None, role="body"):
    locator = (
        Locator(page=page, bbox=[0, 0, 1, 1 / len(text)]) if page else Locator(start_line=len(text))
    )
    return Evidence(evidence_text=text, section_path=path, locators=[locator], role=role)


def test_chapters_split_at_first_level_with_several_headings():
    excerpts = [
        create_evidence("Tides", "Tides"),
        create_evidence("The Moon", "Tides", "The Moon"),
        create_evidence("It pulls the", "Tides", "The Moon", page=1),
        create_evidence("sea along.", "Tides", "The Moon", page=2),
        create_evidence("Phases\nIt waxes.", "Tides", "The Moon", "Phases"),
        create_evidence("The Sun\nIt helps.", "Tides", "The Sun"),
    ]
    assert list(outline.split_into_chapters(excerpts, "tides")) == [
        (
            "The Moon",
            "Tides\n\nThe Moon\n\nIt pulls the sea along.\n\nPhases\nIt waxes.",
            [(17, 1), (30, 2)],
        ),
        ("The Sun", "The Sun\nIt helps.", []),
    ]


def test_file_without_headings_is_one_chapter():
    excerpts = [create_evidence("One."), create_evidence("And two.")]
    assert list(outline.split_into_chapters(excerpts, "notes")) == [
        ("notes", "One.\n\nAnd two.", [])
    ]


def test_footnote_and_caption_follow_the_sentence_that_they_interrupt():
    opening = "The 𝑥 tide, which had been rising since the early hours of that morning, reached"
    excerpts = [
        create_evidence(opening, page=1),
        create_evidence("1 As measured at the pier", page=1, role="note"),
        create_evidence("Figure 2: the pier", page=2, role="caption"),
        create_evidence("London at noon.", page=2),
        create_evidence("Table 1: depths", page=2, role="caption"),
        create_evidence("pH was not measured.", page=2),
    ]
    ((_, text, source_pages),) = outline.split_into_chapters(excerpts, "tides")
    assert text.split("\n\n") == [
        f"{opening} London at noon.",
        "1 As measured at the pier",
        "Figure 2: the pier",
        "Table 1: depths",
        "pH was not measured.",
    ]
    assert source_pages == [(0, 1), (82, 2), (99, 1), (126, 2)]
