"""The audit log names who changed the files of a shared collection."""

from testkit.courses import Course
from testkit.learner import Learner
from testkit.texts import create_note


def test_only_changes_to_shared_files_are_audited(server, ada, bo):
    course = Course(ada)
    editor = course.add_member(bo, "editor")
    bo.upload_file("own.md", create_note("amber"))
    for _ in range(2):  # The second is a duplicate.
        editor.add_file("a.md", create_note("amber"))
    file_id = editor.add_file("a.md", create_note("birch"), replace=True)
    editor.http.patch(f"{editor.prefix}/files/{file_id}", json={"path": "b.md"}).raise_for_status()
    editor.delete_file(file_id)
    rows = Learner(server.admin).get("/audit/operations", username=bo.name)["items"]
    assert [
        (row["action"], row["actor"], row["collectionId"])
        for row in reversed(rows)
        if row["action"].startswith("file.")
    ] == [(f"file.{verb}", bo.name, course.id) for verb in ("upload", "replace", "move", "delete")]
