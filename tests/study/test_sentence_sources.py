"""A saved sentence, when its file is replaced or erased."""

from types import SimpleNamespace

import pytest
import sqlalchemy as sa

from pkb.common.database.engine import Database
from pkb.common.database.schema import migrate, upgrade
from pkb.ingest.v1.ingest_pb2 import FileInfo
from pkb.passage.v1.passage_pb2 import Evidence
from pkb.study.v1.study_pb2 import DeleteReferencesRequest, Ref
from pkb.study.v1.vocabulary_pb2 import EditTermRequest, SaveTermRequest
from pkb_study import tables
from pkb_study.books import reanalysis
from pkb_study.sources.file_references import FileReferences
from pkb_study.vocabulary import term_edits
from pkb_study.vocabulary.trash import Trash, reinsert_term
from tests.study.test_released_terms import INSERT_TERM
from tests.study.test_store import claim_job

QUOTATION = "The lodger hid a sextant in the garden."


def save_sentence(database, *edits):
    request = SaveTermRequest(owner_id="ada", text="lodger", status="learning")
    request.in_file.sentence = QUOTATION
    with database.write() as db:
        term = term_edits.save_term(db, request, FileInfo(id="v1", document_id="v1"))
        ref = Ref(owner_id="ada", id=term.id)
        for text in edits:
            term_edits.edit_term(db, EditTermRequest(term=ref, sentence=text))
    return ref


def erase_file(references, database, file_id):
    references.delete_references(DeleteReferencesRequest(file_ids=[file_id]))
    with database.read() as db:
        return sorted(db.scalars(sa.select(tables.sentences.c.sentence)))


def test_sentence_without_a_chapter_follows_the_document(database):
    references = FileReferences(database, None, Trash())
    save_sentence(database)
    references.update_documents({"v1": "v2"})
    assert erase_file(references, database, "v1") == [QUOTATION]
    assert erase_file(references, database, "v2") == []


@pytest.mark.parametrize("is_in_trash", [False, True])
@pytest.mark.parametrize(
    ("edits", "expected"),
    [
        ([], []),
        (["the LODGER hid a sextant"], []),
        ([f"{QUOTATION} 房客", f"{QUOTATION} 房客藏了六分仪。"], ["房客藏了六分仪。"]),
        (["Note: the lodger hid a sextant. Why?"], ["Note: … Why?"]),
    ],
)
def test_erasure_keeps_only_the_learners_text(database, edits, expected, is_in_trash):
    trash = Trash()
    references = FileReferences(database, None, trash)
    ref = save_sentence(database, *edits)
    if is_in_trash:
        with database.write() as db:
            trash.delete_term(db, ref)
        erase_file(references, database, "v1")
        assert "sextant" not in repr(trash.get_term(ref))
        with database.write() as db:
            reinsert_term(db, trash.get_term(ref))
    assert erase_file(references, database, "v1") == expected


def test_released_sentences_without_a_chapter_are_compared_with_the_file(store_settings):
    database = Database(store_settings, "test")
    texts = {"lodger": "My lodger sings.", "sextant": QUOTATION, "garden": f"{QUOTATION} 花园"}
    insert = sa.text(
        "INSERT INTO study_sentences (term_id, sentence, file_id, start) VALUES (:id, :s, 'v1', 0)"
    )
    with database.write() as db:
        upgrade(db, "0001")
        for word, text in texts.items():
            db.execute(INSERT_TERM, {"id": word, "text": word, "family": word, "meaning": ""})
            db.execute(insert, {"id": word, "s": text})
    migrate(database)
    batches = [[Evidence(evidence_text=f"It rained. {QUOTATION}")]]
    ingest = SimpleNamespace(stream_excerpts=lambda file: batches)
    references = FileReferences(database, ingest, Trash())
    list(reanalysis.match_quotations(database, ingest, claim_job(database, "v1")))
    assert erase_file(references, database, "v1") == ["My lodger sings.", "花园"]
    database.engine.dispose()
