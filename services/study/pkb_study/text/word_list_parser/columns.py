"""Maps a table's columns to fields, by its header or by the content of its first rows."""

import itertools
import re
import unicodedata
from collections.abc import Callable, Sequence
from typing import NamedTuple

from pkb_study.text.word_list_parser import entries
from pkb_study.text.word_list_parser.rows import MAX_HEADER_INDEX, Row

# The column names of each field, in order of precedence.
_NAMES = {
    "word": (
        *("word", "term", "headword", "words", "english", "front", "vocabulary", "vocab"),
        *("english word", "phrase", "expression"),
        *("单词", "單詞", "單字", "词语", "英文", "英语", "词汇", "英文单词", "生词", "短语"),
    ),
    "meaning": (
        *("translation", "meaning", "chinese", "definition", "back", "meanings", "chinese meaning"),
        *(
            "释义",
            "釋義",
            "中文",
            "中文释义",
            "翻译",
            "翻譯",
            "意思",
            "词义",
            "解释",
            "含义",
            "汉语",
        ),
    ),
    "definition": ("definition",),
    "phonetic": ("phonetic", "pronunciation", "ipa", "phonetics", "音标", "音標", "发音"),
    "status": ("status", "状态"),
    "sentence": ("sentence", "example", "example sentence", "例句"),
}
_NAME_DECORATION = re.compile(r"\([^()]*\)|[*:\"]")
_STARTS_IN_ENGLISH = re.compile(r"[^㐀-鿿]*?[A-Za-z]")
# The title of a list, such as `My vocabulary`, `IELTS words` or `Biology chapter 3`.
_LIST_TITLE = re.compile(
    r"(?!In other words)[A-Z0-9].*(?i:\b(?:vocab(?:ulary)?|words|word ?list|glossary|phrases"
    r"|(?:unit|lesson|chapter|module|week) ?\d+)\b).*"
    r"|(?:Vocab(?:ulary)?|Glossary|Word ?[Ll]ist) .+"
)
# Titles only if they have no meaning while the other rows do.
_ONE_WORD_TITLES = {
    "Vocabulary",
    "Vocab",
    "Glossary",
    "Words",
    "Wordlist",
    "Word list",
    "Word List",
}


class Columns(NamedTuple):
    # The column index of each field.
    indexes: dict[str, int]
    # The leading rows that are a title or the header.
    skip_count: int
    has_header: bool
    # Whether cells after the meaning's are parts of it that unquoted delimiters split off.
    has_split_meaning: bool


def detect_columns(sample: Sequence[Row]) -> Columns:
    return find_header(sample) or _infer_columns(sample)


def _normalize_name(cell: str) -> str:
    name = _NAME_DECORATION.sub("", unicodedata.normalize("NFKC", cell[:100]))
    return " ".join(name.lower().replace("_", " ").split())


def find_header(sample: Sequence[Row]) -> Columns | None:
    for row_index, (_, cells) in enumerate(sample[:MAX_HEADER_INDEX]):
        names = list(map(_normalize_name, cells))
        indexes = {
            field: names.index(name)
            for field, candidates in _NAMES.items()
            if (name := next((name for name in candidates if name in names), None))
        }
        # A list may contain the word "term", so a single name counts only in the first row.
        is_first = row_index == 0 and (len(names) > 1 or names[0] in ("word", "words", "单词"))
        if "word" not in indexes or not (len(indexes) > 1 or is_first):
            continue
        if len(indexes) == 1 and _is_entry(cells, indexes["word"]):
            continue
        if "meaning" not in indexes and len(cells) == 2 and indexes == {"word": 0}:
            indexes["meaning"] = 1
        return Columns(indexes, row_index + 1, True, indexes.get("meaning") == len(cells) - 1)
    return None


def is_table_header(cells: list[str]) -> bool:
    header = find_header([Row(1, cells)])
    return header is not None and len(header.indexes) > 1


def _is_entry(cells: Sequence[str], word_index: int) -> bool:
    """Whether the row is `term,学期` rather than a header: a header is in one script."""
    other_text = "".join(cells[word_index + 1 :])
    return cells[word_index].isascii() and entries.FOREIGN_LETTER.search(other_text) is not None


def count_title_rows(sample: Sequence[Row]) -> int:
    """Count the leading single-cell rows that are a title.

    They are if an empty row separates them from a wider table, or if the first names a word list.
    """
    widths = [sum(bool(cell.strip()) for cell in cells) for _, cells in sample]
    count = next((index for index, width in enumerate(widths) if width > 1), 0)
    is_separated = count and sample[count].number > sample[count - 1].number + 1
    if is_separated and count <= 2 and min(widths[count:]) > 1:
        return count
    if len(sample) < 2 or widths[0] != 1:
        return 0
    text = "".join(sample[0].cells).strip()[:200]
    return int(bool(_LIST_TITLE.fullmatch(text)) or (count == 1 and text in _ONE_WORD_TITLES))


def _infer_columns(sample: Sequence[Row]) -> Columns:
    """The word is the first English column. Its meaning is in another script, or comes next."""
    skip_count = count_title_rows(sample)
    rows = [cells for _, cells in sample[skip_count:]]
    columns = list(itertools.zip_longest(*rows, fillvalue=""))

    def find_columns(predicate: Callable[[str], object]) -> list[int]:
        counts = (sum(bool(predicate(cell.strip())) for cell in column) for column in columns)
        return [index for index, count in enumerate(counts) if count >= len(rows) / 2]

    phonetics = find_columns(entries.PHONETIC.fullmatch)
    excluded = {*phonetics, *find_columns(entries.PART_OF_SPEECH.fullmatch)}
    english = find_columns(lambda c: _STARTS_IN_ENGLISH.match(c) and not entries.is_continuation(c))
    word = min(english, key=lambda index: (index in excluded, index), default=0)
    phonetics = [index for index in phonetics if index != word]
    excluded.add(word)
    foreign = set(find_columns(entries.FOREIGN_LETTER.search)) - excluded
    following = (index for index in itertools.count(word) if index not in excluded)
    meaning = min(foreign, key=lambda index: (index < word, index), default=next(following))
    indexes = {"word": word, "meaning": meaning}
    if phonetics:
        indexes["phonetic"] = phonetics[0]
    is_last = any(len(cells) == meaning + 1 for cells in rows) and meaning == max(indexes.values())
    return Columns(indexes, skip_count, False, is_last)
