"""The tokens of a passage's content and of its headings."""

from pkb.common.text.document_names import format_document_name
from pkb.common.text.matching import ParsedQuery, Phrase, contains_phrase, find_matching_tokens
from pkb.common.text.tokenization import TokenizedText
from pkb.passage.v1.passage_pb2 import Passage


class TokenizedPassage:
    def __init__(self, passage: Passage) -> None:
        self.passage = passage
        self.content = TokenizedText(passage.chunk.content)
        self._heading = TokenizedText(" ".join([passage.path, *passage.chunk.section_path]))

    def contains_phrase(self, phrase: Phrase) -> bool:
        """Whether the content, or the path and headings, have a spelling of `phrase`."""
        return contains_phrase(self.content, phrase) or contains_phrase(self._heading, phrase)

    def has_heading_match(self, query: ParsedQuery) -> bool:
        return bool(find_matching_tokens(query, self._heading))

    def format_title(self) -> str:
        """Return the words that name the document, given that this passage is its opening."""
        name = format_document_name(self.passage.path)
        return " ".join([name, *self.passage.chunk.section_path[:1]])
