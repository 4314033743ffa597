"""Finds example sentences in a learner's files, through the retrieval service."""

from collections.abc import Iterator, Sequence

from pkb.common.rpc.protocol import create_auth_metadata
from pkb.common.search_limits import MAX_TOP_K
from pkb.passage.v1.passage_pb2 import Evidence
from pkb.retrieval.v1.retrieval_pb2 import ListCollectionsRequest, RetrieveRequest
from pkb.retrieval.v1.retrieval_pb2_grpc import RetrievalServiceStub
from pkb.study.v1.vocabulary_pb2 import Sentences
from pkb_study.text import pagination, words
from pkb_study.vocabulary import term_store

_MAX_SENTENCE_COUNT = 5


def find_sentences(retrieval: RetrievalServiceStub, token: str, text: str) -> list[Sentences.Match]:
    """Return sentences with any form of `text`, from the own and shared collections of `token`."""
    metadata = create_auth_metadata(token)
    collections = retrieval.ListCollections(ListCollectionsRequest(), metadata=metadata).items
    collection_ids = [collection.id for collection in collections if collection.kind != "library"]
    family = words.compute_family(text)
    query = text if words.fold_text(text) == family else f"{text} {family}"
    response = retrieval.RetrievePersonalKnowledge(
        RetrieveRequest(query=query, top_k=MAX_TOP_K, collection_ids=collection_ids),
        metadata=metadata,
    )
    matches: dict[str, Sentences.Match] = {}
    for result in response.results:
        for sentence in _iter_sentences(result.evidence):
            parts = term_store.split_around_term(family, sentence)
            if parts.term and sentence not in matches and words.compute_family(sentence) != family:
                matches[sentence] = Sentences.Match(
                    sentence=parts,
                    file_id=result.file_id,
                    chunk_id=result.chunk_id,
                    source=result.source,
                )
        if len(matches) >= _MAX_SENTENCE_COUNT:
            break
    return list(matches.values())[:_MAX_SENTENCE_COUNT]


def _iter_sentences(excerpts: Sequence[Evidence]) -> Iterator[str]:
    for excerpt in excerpts:
        for start, end in pagination.iter_sentence_spans(excerpt.evidence_text):
            if end - start <= pagination.MAX_SENTENCE_LENGTH:
                yield pagination.collapse_whitespace(excerpt.evidence_text[start:end])
