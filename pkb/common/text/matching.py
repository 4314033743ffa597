"""Matches a query with a text: exact phrases, and the terms to highlight."""

import re
from collections.abc import Sequence
from functools import cached_property
from itertools import chain, compress, count, pairwise

from pkb.common.text import language
from pkb.common.text.spellings import (
    find_page_number,
    is_correctable,
    list_correction_stems,
    tokenize_spellings,
)
from pkb.common.text.tokenization import (
    TokenizedText,
    compute_stem,
    fold_text,
    get_stem,
    is_cjk_token,
    tokenize,
)

# A phrase of this many characters matches regardless of token boundaries: a chance match is
# unlikely.
_MIN_SUBSTRING_MATCH_LENGTH = 20
# The text may split this many words of such a phrase, as at a line's end.
_MAX_SPLIT_WORDS = 2
_MAX_LITERAL_TOKENS = 6
# A longer query has enough other words, and checking each word takes time.
_MAX_CORRECTABLE_WORDS = 3
# Words that ask for an overview of a document.
_OVERVIEW_WORD = re.compile(
    r"(?<![a-z])(?:about|abstract|summar(?:y|i[sz]e)|overview|gist|covers?|covered"
    r"|main (?:idea|point|topic)s?)(?![a-z])"
    r"|(?:[讲说写]|介绍|讨论)(?:了|的是?)?(?:些?什么|啥|哪些)(?:内容)?|介绍|关于什么|主要内容|总结|概[括述要]|摘要|简介|大意"
)
# Words that can accompany those, and name no topic.
_DOCUMENT_WORD = re.compile(
    r"(?<![a-z])(?:paper|article|document|file|report|book|lecture|slides|notes|pdf|please|give"
    r"|tell)(?![a-z])"
    r"|[这那][篇份个本节]?|论文|文章|文[档件]|报告|课件|讲义|主要|一下|帮我|请"
)

# The tokens of each spelling.
Phrase = list[list[str]]


class ParsedQuery:
    def __init__(self, query: str) -> None:
        self._text = fold_text(query)
        self.spellings = tokenize_spellings(query)
        self.tokens = {token for tokens in self.spellings for token in tokens}
        phrases = map(tokenize_spellings, dict.fromkeys(language.find_quoted_phrases(query)))
        self.quoted_phrases = [phrase for phrase in phrases if phrase[0]]
        # What an exact match must contain.
        self.phrases = self.quoted_phrases or [self.spellings]
        self.page = find_page_number(self._text)
        # Whether the query asks for given text: a quotation, or a date, number or code.
        self.is_literal = bool(self.quoted_phrases) or (
            self.page is None
            and len(self.spellings) > 1
            and len(self.spellings[0]) <= _MAX_LITERAL_TOKENS
        )
        self.cjk_share = language.measure_cjk_share(self._text)
        self.asks_for_overview = bool(_OVERVIEW_WORD.search(self._text) and not self.quoted_phrases)
        # Words that the index has nowhere, whose corrections are highlighted.
        self.unknown_words: Sequence[str] = ()

    @cached_property
    def compounds(self) -> list[str]:
        """The stem of each two adjacent words as one word, as file names often write them."""
        return [
            compute_stem(first + second)
            for first, second in pairwise(self.spellings[0])
            if _is_content_word(first) and _is_content_word(second)
        ]

    def list_correctable_words(self) -> list[str]:
        """Return the words that may be typing errors, if the query is short."""
        quoted_tokens = {token for phrase in self.quoted_phrases for token in phrase[0]}
        words = sorted(filter(is_correctable, set(self.spellings[0]) - quoted_tokens))
        return words if len(words) <= _MAX_CORRECTABLE_WORDS else []

    @cached_property
    def keywords(self) -> tuple[set[str], set[tuple[str, str]]]:
        """The stems and the token pairs to highlight. They exclude stop words."""
        words = {token for token in self.spellings[0] if not is_cjk_token(token)}
        stems = set(map(get_stem, words - language.STOP_WORDS))
        stems.update(self.compounds, *map(list_correction_stems, self.unknown_words))
        runs = language.CJK_RUN.findall(language.CHINESE_STOP_WORD.sub(" ", self._text))
        pairs = {pair for run in runs for pair in pairwise(run)}
        if not pairs and not stems:
            stems.update(map(get_stem, runs))
        # Other spellings share single numbers with too much unrelated text.
        for tokens in self.spellings[1:]:
            pairs.update(set(pairwise(tokens)) - set(pairwise(self.spellings[0])))
        return stems, pairs

    def extract_subject(self, name: str) -> list[str]:
        """Return the tokens that remain without the document `name` and stop words at either end.

        The list is empty if the query does not name that document, or asks for an overview.
        """
        tokens, name_tokens = self.spellings[0], tokenize(name)
        name_words = {t for t in name_tokens if _is_content_word(t)}
        name_pairs = set(pairwise(name_tokens))
        name_indexes = set(compress(count(), map(name_words.__contains__, tokens)))
        for start in compress(count(), map(name_pairs.__contains__, pairwise(tokens))):
            name_indexes.update((start, start + 1))
        if not name_indexes or self.asks_for_overview:
            return []
        stop_indexes = set(compress(count(), map(language.STOP_WORDS.__contains__, tokens)))
        # One character per token, so that a match's offsets are token indexes.
        for match in language.CHINESE_STOP_WORD.finditer("".join(token[0] for token in tokens)):
            stop_indexes.update(range(*match.span()))
        indexes = set(range(len(tokens))) - name_indexes - stop_indexes
        if not indexes or name_indexes <= stop_indexes:
            return []
        return tokens[min(indexes) : max(indexes) + 1]

    def is_about_document(self, name: str) -> bool:
        """Whether the query asks for nothing but the document `name`, or an overview of it."""
        if not self.asks_for_overview:
            return contains_phrase(TokenizedText(name), self.spellings)
        name_stems = set(map(get_stem, tokenize(name)))
        topic = _DOCUMENT_WORD.sub(" ", _OVERVIEW_WORD.sub(" ", self._text))
        return any(
            name_stems.issuperset(get_stem(t) for t in tokens if t not in language.STOP_WORDS)
            for tokens in tokenize_spellings(language.CHINESE_STOP_WORD.sub(" ", topic))
        )


def _is_content_word(token: str) -> bool:
    return len(token) > 1 and token.isalpha() and token not in language.STOP_WORDS


def find_highlights(query: ParsedQuery, text: TokenizedText) -> list[tuple[int, int]]:
    """Return the ranges of `text` that match `query`, in UTF-16 units."""
    return text.locate_tokens(sorted(find_matching_tokens(query, text)))


def find_matching_tokens(query: ParsedQuery, text: TokenizedText) -> set[int]:
    """Return the indexes of the tokens that are keywords of `query`, or part of its phrases."""
    stems, pairs = query.keywords
    tokens = text.tokens
    indexes = set(compress(count(), map(stems.__contains__, map(get_stem, tokens))))
    if pairs:
        for start in compress(count(), map(pairs.__contains__, pairwise(tokens))):
            indexes.update((start, start + 1))
    for spelling in chain.from_iterable(query.phrases):
        if _contains_tokens(text, spelling):
            for start in compress(count(), map(spelling[0].__eq__, tokens)):
                if tokens[start : start + len(spelling)] == spelling:
                    indexes.update(range(start, start + len(spelling)))
    return indexes


def contains_phrase(text: TokenizedText, phrase: Phrase) -> bool:
    return any(_contains_spelling(text, spelling) for spelling in phrase)


def _contains_spelling(text: TokenizedText, spelling: list[str]) -> bool:
    characters = "".join(spelling)
    if len(characters) >= _MIN_SUBSTRING_MATCH_LENGTH:
        return text.may_contain(spelling, _MAX_SPLIT_WORDS) and characters in "".join(text.tokens)
    return _contains_tokens(text, spelling)


def _contains_tokens(text: TokenizedText, tokens: list[str]) -> bool:
    return (
        bool(tokens)
        and text.may_contain(tokens)
        and f" {' '.join(tokens)} " in text.delimited_tokens
    )
