"""Splits a line such as `abandon [əˈbændən] vt.丢弃` into headword, pronunciation and meaning."""

from typing import NamedTuple

import regex

# A longer prefix cannot be a headword, so no pattern is searched beyond it.
_MAX_HEADWORD_OFFSET = 300

_IPA = "ˈˌːəәɪʊɔʃʒðŋʌɑɒɜɛ"
# A letter of a script other than Latin.
FOREIGN_LETTER = regex.compile(r"[^\P{L}\p{Latin}\p{Common}]")
_FOREIGN = FOREIGN_LETTER.pattern
_ABBREVIATION = (
    "(?:n|v|vt|vi|a|ad|adj|adv|art|prep|pron|conj|int|interj|num|aux|abbr|pl|det|phr|modal)"
)
_FULL_NAME = "(?:noun|verb|adjective|adverb|preposition|pronoun|conjunction|exclamation)"
# The lookahead excludes `a.m.`.
_DOTTED = rf"{_ABBREVIATION}(?: ?[/&] ?{_ABBREVIATION}){{0,3}}[.．](?!m\b)"
_PARENTHESIZED = rf"[(（](?:{_ABBREVIATION}|{_FULL_NAME})\.?[)）]"
PART_OF_SPEECH = regex.compile(
    rf"(?:(?:{_DOTTED}|{_PARENTHESIZED}|{_FULL_NAME}|n|vt?|vi|adj|adv)[ &/,]{{0,3}}){{1,4}}"
)
# `[医]` is a subject label, and `he/she/it` is a headword.
_DELIMITED_PHONETIC = (
    r"(?:[英美]|UK|US)? ?(?:[\[［【](?P<phonetic>[^\]］】\p{Han}]{0,100})[\]］】]"
    r"|/(?P<phonetic>[^/\p{Han}]{1,100})/(?!\p{Latin}{2,}+(?!\.)))"
)
_BARE_PHONETIC = rf"(?P<phonetic>(?=[^\s{_IPA}]{{0,40}}[{_IPA}])[^\s\[\p{{Han}}]{{1,100}})(?: /)?"
PHONETIC = regex.compile(f"{_DELIMITED_PHONETIC}|{_BARE_PHONETIC}")
_LEADING_PHONETIC = regex.compile(rf"(?:{_DELIMITED_PHONETIC}[\s,;]*+)++")
_TRAILING_ANNOTATION = regex.compile(
    rf"(?<=\S) ?(?<![\p{{Latin}}](?=/|U[KS])){_DELIMITED_PHONETIC}"
    rf"|(?<=\S) (?:{_DOTTED}|{_PARENTHESIZED})$"
)

_SEPARATOR = r"[:：=\t\n→]|\s[-–]{1,3}\s|—|-(?= )|\s{3}"
_HEADWORD_END = regex.compile(
    "|".join(
        [
            _SEPARATOR,
            _FOREIGN,
            r"[\[［【]",
            rf"(?<=\s)(?=/){_DELIMITED_PHONETIC}",
            rf"/(?=[^/\s]{{0,40}}[æ{_IPA}])",
            rf"(?<=\s)(?=[^\s\[［【/{_IPA}]{{0,40}}[{_IPA}])",
            rf"(?<=[\s)）]){_DOTTED}",
            rf"(?<=\s)(?:n|vt?|vi|adj|adv|prep)(?= ?{_FOREIGN})",
            rf"(?<=\s\s){_FULL_NAME}\b",
            _PARENTHESIZED,
        ]
    )
)
_WEAK_SEPARATOR = regex.compile(r"[,，;；|]|\s\s(?=\S+\s+\S+\s+\S)")
_LEADING_SEPARATOR = regex.compile(r"^(?:[\s:：=→,，、;；|—]|/(?=\s|\[)|[-–]++(?!\p{Latin}))++")
_LIST_MARKER = regex.compile(
    r"^(?:\d{1,6}(?:[.)．](?!\d)|[、）])\s*|[(（]\d{1,6}[)）]\s*"
    r"|[-+•·]\s+(?:\[[ x]\] )?|[*★☆△•]+\s*)+"
)
_HOMOGRAPH_NUMBER = regex.compile(r"(?:\s?[(（]\d[)）]|\s\d|(?<=[a-z]{4})\d|[¹²³])$")
_PARENTHETICAL = regex.compile(r"(?<=\S)\s?[(（][^()（）]*+[)）]?$")
_SPELLING_VARIANT = regex.compile(r"(?i)((\p{Latin})[\p{Latin}-]*+)(?:[,，] ?| ?/ )(\2\S++)")
_OPTIONAL_LETTERS = regex.compile(r"(?<=\p{Latin})\(\p{Latin}{1,2}\)(?=\p{Latin})")
_UNCLOSED_PARENTHESIS = regex.compile(r"[(（][^()（）]*+$")
_MEANING_THEN_WORD = regex.compile(
    rf"({_FOREIGN}[^\p{{Latin}}]*+)(\p{{Latin}}[\p{{Latin}}'’. -]*+)"
)
_CONTINUATION = regex.compile(rf"{_DOTTED}.*{_FOREIGN}|{_DELIMITED_PHONETIC}")


class Entry(NamedTuple):
    word: str
    meaning: str = ""
    phonetic: str = ""


def strip_list_marker(text: str) -> str:
    """Remove numbering, a bullet and Markdown's bold markers."""
    return _LIST_MARKER.sub("", text.strip()).replace("**", "")


def is_continuation(line: str) -> bool:
    """Whether `line` starts with the part of an entry that follows the headword."""
    return _CONTINUATION.match(line.strip()) is not None


def split_phonetic(text: str) -> tuple[str, str]:
    """Return the first of the pronunciations that `text` starts with, and the text after them."""
    match = _LEADING_PHONETIC.match(text)
    return (match.captures("phonetic")[0].strip(), text[match.end() :]) if match else ("", text)


def split_word_cell(cell: str) -> Entry:
    """Split a cell of a table's word column, in which punctuation is part of the headword."""
    if "\n" in cell:
        return split_line(cell)
    word = strip_list_marker(cell)
    if match := _TRAILING_ANNOTATION.search(word[:_MAX_HEADWORD_OFFSET]):
        phonetic, meaning = split_phonetic(word[match.start() :].strip())
        return Entry(word[: match.start()].strip(), meaning, phonetic)
    return Entry(word)


def split_line(line: str) -> Entry:
    text = strip_list_marker(line)
    if match := _MEANING_THEN_WORD.fullmatch(text):
        return Entry(match[2].strip(), match[1].strip(" \t:：=-–—,，"))
    prefix = text[:_MAX_HEADWORD_OFFSET]
    match = _HEADWORD_END.search(prefix, 1) or _WEAK_SEPARATOR.search(prefix, 1)
    if match is None or FOREIGN_LETTER.match(text):
        return Entry(text)
    # The opening bracket or ellipsis of a meaning precedes its first letter.
    end = len(text[: match.start()].rstrip("(（<〈《“…~～ \t-–,，、;；|/"))
    if parenthesis := _UNCLOSED_PARENTHESIS.search(text, 1, end):
        end = parenthesis.start()
    remainder = _LEADING_SEPARATOR.sub("", text[end:])
    phonetic, meaning = split_phonetic(remainder)
    if not phonetic and (bare := PHONETIC.match(meaning)) and not FOREIGN_LETTER.match(meaning):
        phonetic, meaning = bare["phonetic"], meaning[bare.end() :]
    meaning = _LEADING_SEPARATOR.sub("", meaning)
    word = text[:end].strip().replace("ˈ", "'")
    if phonetic or PART_OF_SPEECH.match(meaning):
        word, note = _split_note(_HOMOGRAPH_NUMBER.sub("", word))
        meaning = f"{note} {meaning}"
    return Entry(word, meaning.strip(), phonetic)


def _split_note(word: str) -> tuple[str, str]:
    """Separate the other forms in `speak (spoke, spoken)`, `toward(s)` or `sheikh, sheik`."""
    if match := _SPELLING_VARIANT.fullmatch(word):
        return match[1], f"({match[3]})"
    if _OPTIONAL_LETTERS.search(word):
        return _OPTIONAL_LETTERS.sub("", word), f"({word})"
    if match := _PARENTHETICAL.search(word):
        is_suffix = not match[0][0].isspace() and len(match[0]) <= len("(ment)")
        return word[: match.start()], f"({word})" if is_suffix else match[0].strip()
    return word, ""
