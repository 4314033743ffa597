"""Checks a generated sentence against the passages that the model was given."""

from collections.abc import Iterable, Sequence
from functools import cached_property

from pkb.answer.v1.answer_pb2 import Sentence
from pkb.errors import PkbError
from pkb.retrieval.v1.retrieval_pb2 import Result
from pkb_answer.backends import Backends
from pkb_answer.citations import Quote, create_citations
from pkb_answer.support import evidence
from pkb_answer.support.evidence import Claim, Evidence, SourceSentence

# Fitted to half of a set of labelled claims, as docs/answers.md describes.
_MIN_OVERLAP = 0.7
# A sufficient citation of the model stands unless other passages have this much more overlap.
_REPAIR_MARGIN = 0.1
# For a source in the other language, which shares no words with the claim.
_MIN_TRANSLATION_RELEVANCE = 1.0
_MAX_TRANSLATION_CANDIDATES = 30
_MAX_TRANSLATION_QUOTES = 2


class SupportChecker:
    def __init__(self, backends: Backends, passages: Sequence[Result]) -> None:
        self._backends, self._passages = backends, passages
        self.degraded: list[str] = []

    @cached_property
    def _sentences_by_number(self) -> dict[int, list[SourceSentence]]:
        """Computed on first use, so that it does not delay the answer's first word."""
        return dict(enumerate(map(evidence.analyze_passage, self._passages), start=1))

    async def check_sentence(self, text: str, cited_numbers: Sequence[int]) -> Sentence:
        quotes = await self.find_quotes(text, cited_numbers)
        citations = await create_citations(self._backends, quotes) if quotes else []
        return Sentence(text=text, is_supported=bool(citations), citations=citations)

    async def find_quotes(self, text: str, cited_numbers: Sequence[int]) -> list[Quote]:
        """Return what supports `text`, from the passages of `cited_numbers` or else from others."""
        claim = Claim(text)
        cited = self._list_sentences(cited_numbers)
        others = self._list_sentences(
            n for n in self._sentences_by_number if n not in cited_numbers
        )
        match = _find_best_evidence(claim, cited, [*cited, *others])
        if match.overlap >= _MIN_OVERLAP:
            return [sentence.quote for sentence in match.sentences]
        return await self._find_translations(claim, cited) or await self._find_translations(
            claim, others
        )

    def _list_sentences(self, numbers: Iterable[int]) -> list[SourceSentence]:
        return [sentence for n in numbers for sentence in self._sentences_by_number.get(n, ())]

    async def _find_translations(
        self, claim: Claim, sentences: Sequence[SourceSentence]
    ) -> list[Quote]:
        candidates = [s for s in sentences if {s.is_cjk, claim.is_cjk} == {True, False}]
        # Shared terms are numbers and untranslated names.
        candidates.sort(key=lambda sentence: -claim.count_terms_in(sentence.keys))
        if not (candidates := candidates[:_MAX_TRANSLATION_CANDIDATES]):
            return []
        scores = await self._score_relevance(claim, [s.header + s.quote.text for s in candidates])
        ranked = sorted(zip(scores, candidates, strict=False), key=lambda pair: -pair[0])
        relevant = [sentence for score, sentence in ranked if score >= _MIN_TRANSLATION_RELEVANCE]
        for count in range(1, min(len(relevant), _MAX_TRANSLATION_QUOTES) + 1):
            if evidence.agrees_with_translation(claim, relevant[:count]):
                return [sentence.quote for sentence in relevant[:count]]
        return []

    async def _score_relevance(self, claim: Claim, texts: Sequence[str]) -> list[float]:
        """Return no scores if the cross-encoder is unavailable. One answer tries it only once."""
        if not self.degraded:
            try:
                return await self._backends.score_relevance(claim.text, texts)
            except PkbError:
                self.degraded.append("cross_encoder_unavailable")
        return []


def _find_best_evidence(
    claim: Claim, cited: Sequence[SourceSentence], given: Sequence[SourceSentence]
) -> Evidence:
    """Compare the `cited` passages with those of all `given` ones that match `claim` best."""
    best_ids = {s.quote.result.chunk_id for s in evidence.select_sentences(claim, given)}
    repaired = evidence.find_evidence(
        claim, [sentence for sentence in given if sentence.quote.result.chunk_id in best_ids]
    )
    original = evidence.find_evidence(claim, cited)
    margin = _REPAIR_MARGIN if original.overlap >= _MIN_OVERLAP else 0
    return repaired if repaired.overlap > original.overlap + margin else original
