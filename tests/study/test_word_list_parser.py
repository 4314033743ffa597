import contextlib
import csv
import io
import tracemalloc

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pkb.errors import PkbError
from pkb_study.text.word_list_parser import parse_records

WORDS = [("apple", "苹果"), ("take off", "起飞, 脱下"), ("river", "河流")]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "gb18030"])
@pytest.mark.parametrize(
    "content",
    [
        'word,meaning\r\napple,苹果\r\ntake off,"起飞, 脱下"\r\nriver,河流\r\n',
        "apple\t苹果\ntake off\t起飞, 脱下\n\nriver\t河流",
        "sep=;\nUnit 3;\n;\n Translation ;WORD\n苹果;apple\n起飞, 脱下;take off\n河流;river\n;\n",
        '序号,单词,释义\r1,apple,苹果\r2,take off,"起飞, 脱下"\r3,river,河流\r',
        "1|apple|苹果\n2|take off|起飞, 脱下\n3|river|河流\n",
        "#separator:tab\n#html:false\napple\t苹果\ntake off\t起飞, 脱下\nriver\t河流\n",
        '```csv\n苹果,apple\n"起飞, 脱下",take\xa0off\n河流,river\n```\n',
        "Unit 3\n\napple\tn.\t苹果\ntake off\tv.\t起飞, 脱下\nriver\tn.\t河流\n",
        "1. apple 苹果\n2. take off 起飞, 脱下\n3、river 河流\n",
        "|Word|Meaning|\n|-|-|\n| **apple** | 苹果 |\n|take off|起飞, 脱下|\n|river|河流|\n",
        "apple,苹果\ntake off,起飞, 脱下\nriver,河流\n",
        "apple\n苹果\n\ntake off\n起飞, 脱下\n\nriver\n河流\n",
        "苹果 apple\n起飞, 脱下 take off\n河流 river\n",
        "Unit 3 words\n\n- apple - 苹果\n- take off - 起飞, 脱下\n- river - 河流\n",
        "apple\t/ˈæpl/\t苹果\ntake off\t/teɪk ɒf/\t起飞, 脱下\nriver\t/ˈrɪvə/\t河流\n",
        "#separator:tab\n#html:true\n#guid column:1\n#deck column:2\n"
        "f3Kx\tMy deck\t<b>apple</b>[sound:a.mp3]\t<div>苹果</div>\n"
        'Qa!z\tMy deck\ttake&nbsp;off\t"<span style=""color: red"">起飞, 脱下</span>"\n'
        "zzAb\tMy deck\triver<br>/ˈrɪvə/\t河流<br><img src=r.png>\n",
        "<b>apple</b>\t苹果\ntake&nbsp;off\t起飞, 脱下<br>\nriver\t<div>河流</div>\n",
        "apple 苹果\ntake off 起飞, 脱下\nriver：河流\n",
    ],
)
def test_word_list_parses_identically_in_every_format_and_encoding(content, encoding):
    assert [(row.word, row.meaning) for row in parse_records(content.encode(encoding))] == WORDS


@pytest.mark.parametrize("headwords", [["term", "word", "lesson"], ["front", "back"], ["English"]])
def test_plain_list_retains_first_word_that_matches_a_column_name(headwords):
    assert [row.word for row in parse_records("\n".join(headwords).encode())] == headwords


@pytest.mark.parametrize("title", ["My vocabulary", "IELTS words", "Biology chapter 3", "Glossary"])
@pytest.mark.parametrize("separator", [",", "\t", " ", " - "])
def test_title_directly_above_headerless_list_is_skipped(title, separator):
    rows = f"apple{separator}苹果\nriver{separator}河流\n"
    assert parse_text(f"{title}\n{rows}") == [("apple", "", "苹果"), ("river", "", "河流")]


def test_title_above_single_column_is_skipped():
    assert [word for word, _, _ in parse_text("My word list\napple\nriver\n")] == ["apple", "river"]


@pytest.mark.parametrize("headword", ["pear", "New York", "In other words", "vocabulary"])
def test_first_headword_without_meaning_is_not_a_title(headword):
    assert parse_text(f"{headword}\napple,苹果\nriver,河流\n")[0] == (headword, "", "")


def test_unclosed_quote_raises_error_with_row_number():
    with pytest.raises(PkbError, match="Row 2 has a quotation mark"):
        list(parse_records(b'apple,fruit\npear,"green\nplum,purple\n'))


def test_workbook_is_rejected_with_csv_hint():
    with pytest.raises(PkbError, match="Save it as CSV"):
        list(parse_records(b"PK\x03\x04\x14\x00\x06\x00" + bytes(range(256)) * 4))


def parse_text(text):
    return [(row.word, row.phonetic, row.meaning) for row in parse_records(text.encode())]


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("abandon [əˈbændən] vt.丢弃；放弃", ("abandon", "əˈbændən", "vt.丢弃；放弃")),
        ("abuse vt.&n.滥用", ("abuse", "", "vt.&n.滥用")),
        ("abroad ad.(在)国外", ("abroad", "", "ad.(在)国外")),
        ("apple - a round fruit, often red", ("apple", "", "a round fruit, often red")),
        ("candid: honest; frank", ("candid", "", "honest; frank")),
        ("candid = honest", ("candid", "", "honest")),
        ("candid (adj.) honest", ("candid", "", "(adj.) honest")),
        ("candid adj. honest, frank", ("candid", "", "adj. honest, frank")),
        ("candid /ˈkændɪd/ honest", ("candid", "ˈkændɪd", "honest")),
        ("net /net/ n.网", ("net", "net", "n.网")),
        ("net 英[net] 美[net] 网", ("net", "net", "网")),
        ("river ˈrɪvə 河", ("river", "ˈrɪvə", "河")),
        ("river — река", ("river", "", "река")),
        ("*radar    [,reida:]    n. 雷达,电波探测器", ("radar", ",reida:", "n. 雷达,电波探测器")),
        ("bank 2 [bæŋk] n. 河岸", ("bank", "bæŋk", "n. 河岸")),
        ("go (went, gone) [ɡəʊ] v. 去", ("go", "ɡəʊ", "(went, gone) v. 去")),
        ("aorta [医]主动脉", ("aorta", "", "[医]主动脉")),
        ("sophomore (大学)二年级学生", ("sophomore", "", "(大学)二年级学生")),
        ("a.m. 上午", ("a.m.", "", "上午")),
        ("look after sb. 照顾某人", ("look after sb.", "", "照顾某人")),
        ("proper noun 专有名词", ("proper noun", "", "专有名词")),
        ("mother-in-law", ("mother-in-law", "", "")),
        ("he/she/it", ("he/she/it", "", "")),
        ("he/she/it,pronouns", ("he/she/it", "", "pronouns")),
        ("n. 苹果,apple", ("apple", "", "n. 苹果")),
        ("meaning,word\nfruit: round,apple\n", ("apple", "", "fruit: round")),
        ("/ˈkændɪd/\tadj.\tcandid\thonest", ("candid", "ˈkændɪd", "honest")),
        ("Front,Back\n<b>candid</b>,honest<br>frank", ("candid", "", "honest\nfrank")),
        ("term,学期", ("term", "", "学期")),
        ("abandon [əˈbændən],丢弃", ("abandon", "əˈbændən", "丢弃")),
        ("abandon\t[əˈbændən] vt.丢弃", ("abandon", "əˈbændən", "vt.丢弃")),
        ("candid\tadj.\thonest", ("candid", "", "honest")),
        ('greet\t"Hello," she said', ("greet", "", '"Hello," she said')),
    ],
)
def test_line_is_split_into_word_phonetic_and_meaning(line, expected):
    assert parse_text(line) == [expected]


def test_meanings_on_following_lines_belong_to_the_word_above():
    assert parse_text("saw\nn. 锯子\nv. 锯, 拉锯\n————\nbare\n赤裸的\n") == [
        ("saw", "", "n. 锯子\nv. 锯, 拉锯"),
        ("bare", "", "赤裸的"),
    ]


def test_section_headings_are_not_words():
    text = "Unit 1\nA\na art.一\nable a.能干的\nB\nbe v.是\nbig a.大的\nI pron.我\n"
    assert [word for word, _, _ in parse_text(text)] == ["", "", "a", "able", "", "be", "big", "I"]


def test_single_line_of_comma_separated_words_is_a_list():
    words = ["elm", "fir", "oak", "take off", "yew"]
    assert parse_text(", ".join(words)) == [(word, "", "") for word in words]


@pytest.mark.parametrize(
    "text",
    [
        "word" + "," * 2**18,
        "word" + "," * 90_000 + "\n" + "a,b\n" * 40_000,
        ("ab," * 1700 + "\n") * 50,
        '"a\n",' * 50_000,
        "a\n" + "n.一\n" * 40_000,
        "#html:true\n" + ("a\t" + "<b>" * 30_000 + "\n") * 3,
    ],
    ids=["long row", "wide header", "wide rows", "quoted row", "continuations", "nested tags"],
)
def test_256_kib_file_is_parsed_or_rejected_in_under_50_mib(text):
    parse_text("apple 苹果")  # Loads the encoding detector's models.
    tracemalloc.start()
    try:
        with contextlib.suppress(PkbError):
            parse_text(text)
        assert tracemalloc.get_traced_memory()[1] < 50 * 2**20
    finally:
        tracemalloc.stop()


FRAGMENTS = [
    *("word", "meaning", "apple", "苹果", "vt.", "ˈæ", "<br>", "<!", "&amp;", "1.", " - ", "**"),
    *("#html:true\n", "#deck column:1\n", "#separator:tab\n", "\r\n", *'\n\r\t,;|"[]()/: \x0c'),
]


@settings(derandomize=True, deadline=None, max_examples=300)
@given(st.lists(st.sampled_from(FRAGMENTS), max_size=40).map("".join))
def test_any_text_gives_ordered_records_or_a_user_error(text):
    with contextlib.suppress(PkbError):
        numbers = [record.row for record in parse_records(text.encode())]
        assert numbers == sorted(numbers)
        assert len(numbers) <= len(text)


@settings(derandomize=True, deadline=None)
@given(
    st.lists(
        st.tuples(
            st.sampled_from(["apple", "take off", "e.g.", "he/she", "no pain, no gain", "term"]),
            st.lists(st.sampled_from(FRAGMENTS), max_size=6).map("".join).map(str.strip),
        ),
        max_size=5,
    ),
    st.sampled_from(",;\t"),
)
def test_vocabulary_export_is_parsed_verbatim(rows, delimiter):
    file = io.StringIO()
    csv.writer(file, delimiter=delimiter).writerows([("word", "meaning", "status"), *rows])
    assert [(r.word, r.meaning) for r in parse_records(file.getvalue().encode("utf-8-sig"))] == rows
