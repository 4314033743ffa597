import sqlalchemy as sa

from pkb.common.database import schema
from pkb.common.database.engine import Database
from pkb.study.v1.vocabulary_pb2 import SaveTermRequest
from pkb_study.vocabulary import term_edits, term_store

INSERT_TERM = sa.text("""
    INSERT INTO study_terms
        (id, owner_id, family, first_lemma, text, status, meaning, daily, created_at, status_at)
    VALUES (:id, 'ada', :family, :family, :text, 'known', :meaning, false, 1, 1)
""")


def test_revision_0001_terms_are_kept_and_get_their_own_keys(store_settings):
    database = Database(store_settings, "study")
    with database.write() as db:
        schema.upgrade(db, "0001")
        for text, family, meaning in [
            ("bare", "bear", "赤裸的"),
            ("left", "leave", "左边"),
            ("geese", "goose", "鹅"),
        ]:
            db.execute(
                INSERT_TERM, {"id": text, "text": text, "family": family, "meaning": meaning}
            )
        db.exec_driver_sql(
            "INSERT INTO study_sentences (term_id, sentence, start) "
            "VALUES ('left', 'Turn left.', 0)"
        )
    schema.migrate(database)
    with database.write() as db:
        term_store.update_outdated_keys(db)
        request = SaveTermRequest(owner_id="ada", text="leave", status="known", meaning="离开")
        term_edits.save_term(db, request)
        rows = db.execute(term_store.TERMS_WITH_SENTENCES.order_by("family")).all()
    assert [(row.family, row.text, row.meaning, row.sentence) for row in rows] == [
        ("bare", "bare", "赤裸的", None),
        ("goose", "geese", "鹅", None),
        ("leave", "leave", "离开", None),
        ("left", "left", "左边", "Turn left."),
    ]
