"""The effect of purge, restore and deletion on a learner's stored data."""

from pkb_study import tables
from testkit.polling import wait_until
from tests.study.disk_search import find_files_containing


def create_study_data(learner, secret):
    """Store `secret` in every text column that a learner can write."""
    created = learner.import_text(f"The {secret} flew south.\n" * 2000, f"Of the {secret}")
    source = {"chapterId": created["chapterId"], "offset": 4}
    learner.submit_review(learner.save_term(secret, meaning=f"a {secret} bird", source=source), 3)
    learner.request_data(
        "POST", f"/chapters/{created['chapterId']}/pages/1/finish", {"knowTheRest": True}
    )
    return created


def test_purge_erases_study_data_from_disk(server, learner):
    create_study_data(learner, "snarlwhistle")
    learner.create_book_from_file(
        learner.member.add_file("diary.txt", "A snarlwhistle nested in the attic.")
    )
    file_id = learner.member.add_file("nest.txt", "The snarlwhistle lays three eggs.")
    learner.create_card(file_id, "snarlwhistle lays", note="My snarlwhistle")
    assert find_files_containing(server, "snarlwhistle")
    server.run_command("user", "purge", learner.member.name, "--yes")
    wait_until(lambda: not find_files_containing(server, "snarlwhistle"))
    for name, table in tables.metadata.tables.items():
        if "owner_id" in table.c:
            assert (
                server.execute_sql(f"SELECT * FROM {name} WHERE owner_id = ?", learner.member.id)
                == []
            )


def test_deleted_book_and_term_are_erased_from_disk(server, learner):
    created = create_study_data(learner, "glimmerwick")
    learner.request_data("DELETE", f"/books/{created['bookId']}")
    assert find_files_containing(server, "glimmerwick")
    learner.request_data("DELETE", f"/terms/{learner.get_terms()['glimmerwick']['id']}")
    assert find_files_containing(server, "glimmerwick") == []


def test_backup_restores_books_terms_cards_and_reviews(server, learner, new_server, tmp_path):
    created = create_study_data(learner, "fernwhimple")
    learner.create_card(learner.member.add_file("nest.txt", "It lays three eggs."), "three eggs")
    server.run_command("backup", tmp_path / "backup")
    restored = new_server()
    restored.run_command("restore", tmp_path / "backup")
    owners = {"owner_id": learner.member.id, "chapter_id": created["chapterId"]}
    for name, table in tables.metadata.tables.items():
        if column := next((column for column in owners if column in table.c), None):
            query = (f"SELECT * FROM {name} WHERE {column} = ?", owners[column])
            assert set(restored.execute_sql(*query)) == set(server.execute_sql(*query)) != set(), (
                name
            )
