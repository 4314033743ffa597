import json
import os
import shutil

import pytest
from PIL import Image

from pkb.client.sync.file_identity import get_file_identity
from testkit.texts import create_note


def get_ids_by_path(member):
    return {file["path"]: file["id"] for file in member.get_state()["files"]}


def get_searchable_text(member):
    return " ".join(result["content"] for result in member.search("cupboard")["results"])


@pytest.fixture
def notes(pkb, create_directory):
    directory = create_directory(
        "notes", {"a.md": create_note("amber"), "week1/b.md": create_note("birch")}
    )
    assert pkb("sync", directory).last_line == "2 added."
    return directory


def test_edited_file_replaces_its_entry_after_confirmation(pkb, ada, notes):
    before = get_ids_by_path(ada)
    (notes / "a.md").write_text(create_note("cedar"))

    declined = pkb("sync", notes, stdin="n\n", status=1)
    assert "To replace: notes/a.md" in declined.text
    pkb("sync", notes, status=1)  # stdin is empty.
    assert get_ids_by_path(ada) == before

    assert pkb("sync", notes, stdin="y\n").last_line.endswith(
        "0 added, 1 replaced, 1 already there."
    )
    assert ada.get_state()["file_count"] == 2
    assert get_ids_by_path(ada)["notes/week1/b.md"] == before["notes/week1/b.md"]
    assert "cedar" in get_searchable_text(ada)
    assert "amber" not in get_searchable_text(ada)


def test_unparsable_edit_leaves_previous_version_searchable(pkb, ada, create_directory):
    pkb("sync", create_directory("data", {"a.json": '{"cupboard": "amber"}'}))
    directory = create_directory("data", {"a.json": "[" * 500 + "]" * 500})
    for _ in range(2):
        assert "Failed data/a.json" in pkb("sync", directory, "--prune", "--yes", status=1).text
        assert "amber" in get_searchable_text(ada)
    create_directory("data", {"a.json": '{"cupboard": "birch"}'})
    pkb("sync", directory, "--yes")
    assert [file["status"] for file in ada.get_state()["files"]] == ["ready"]
    assert "birch" in get_searchable_text(ada)


def test_moved_file_keeps_its_entry(pkb, ada, notes):
    before = get_ids_by_path(ada)
    (notes / "a.md").rename(notes / "week1" / "renamed.md")
    assert pkb("sync", notes).last_line == "0 added, 1 moved, 1 already there."
    assert get_ids_by_path(ada)["notes/week1/renamed.md"] == before["notes/a.md"]
    assert ada.search_sources("amber")[0] == "renamed.md"


def test_two_files_that_swap_names_keep_their_entries(pkb, ada, notes):
    before = get_ids_by_path(ada)
    (notes / "a.md").write_text(create_note("birch"))
    (notes / "week1/b.md").write_text(create_note("amber"))
    assert pkb("sync", notes).last_line == "0 added, 2 moved."
    assert get_ids_by_path(ada)["notes/a.md"] == before["notes/week1/b.md"]


def test_renamed_directory_keeps_its_entries(pkb, ada, notes):
    before = get_ids_by_path(ada)
    assert pkb("sync", notes.rename(notes.with_name("term"))).last_line == "0 added, 2 moved."
    assert get_ids_by_path(ada)["term/a.md"] == before["notes/a.md"]


def test_prune_removes_only_files_deleted_from_this_directory(pkb, ada, notes):
    ada.add_file("web.md", create_note("cedar"), "notes/web.md")
    (notes / "a.md").unlink()
    assert "Kept 1 file that left" in pkb("sync", notes).text
    assert "To remove: notes/a.md" in pkb("sync", notes, "--prune", stdin="n\n", status=1).text
    assert len(get_ids_by_path(ada)) == 3

    assert "1 removed" in pkb("sync", notes, "--prune", "--yes").last_line
    assert sorted(get_ids_by_path(ada)) == ["notes/web.md", "notes/week1/b.md"]


def test_prune_keeps_entries_of_skipped_files_and_of_empty_or_missing_directory(pkb, ada, notes):
    (notes / "a.md").write_text("")
    assert "removed" not in pkb("sync", notes, "--prune", "--yes").last_line
    shutil.rmtree(notes / "week1")
    assert "Is its disk mounted?" in pkb("sync", notes, "--prune", "--yes", status=1).last_line
    shutil.rmtree(notes)
    assert "is not a directory" in pkb("sync", notes, "--prune", "--yes", status=1).last_line
    assert len(get_ids_by_path(ada)) == 2


def test_other_directory_with_same_name_replaces_and_prunes_nothing(
    pkb, ada, notes, create_directory
):
    other = create_directory("elsewhere/notes", {"a.md": create_note("cedar")})
    assert pkb("sync", other, "--prune", "--yes").last_line == "1 added."
    assert sorted(get_ids_by_path(ada)) == ["notes (2)/a.md", "notes/a.md", "notes/week1/b.md"]


def test_sync_without_state_file_matches_existing_entries(pkb, ada, notes, tmp_path):
    shutil.rmtree(tmp_path / "home")
    assert pkb("sync", notes).last_line == "0 added, 2 already there."

    shutil.rmtree(tmp_path / "home")
    (notes / "a.md").write_text(create_note("cedar"))
    result = pkb("sync", notes, "--as", "notes", "--yes")
    assert result.last_line == "0 added, 1 replaced, 1 already there."
    assert sorted(get_ids_by_path(ada)) == ["notes/a.md", "notes/week1/b.md"]


def test_filenames_with_special_characters_are_uploaded_once(pkb, ada, create_directory):
    names = ['q"uo;te%22', "back\\slash", "line\nbreak", "rtl\u202e", " /in", "cafe\u0301", " lead"]
    names.append(os.fsdecode("讲义".encode("gbk")))
    directory = create_directory(
        "odd", {f"{name}.txt": f"Drawer {n}." for n, name in enumerate(names)}
    )
    assert pkb("sync", directory).last_line == "8 added."
    assert pkb("sync", directory, "--prune").text == "0 added, 8 already there.\n"


CORRUPT_JSON = "[" * 500 + "]" * 500


def test_sync_of_subdirectory_replaces_entry_of_parent(pkb, ada, notes):
    (notes / "week1/b.md").write_text(create_note("cedar"))
    (notes / "week1/c.md").write_text(create_note("daisy"))
    result = pkb("sync", notes / "week1", "--prune", "--yes")
    assert result.last_line == "1 added, 1 replaced."
    assert sorted(get_ids_by_path(ada)) == ["notes/a.md", "notes/week1/b.md", "notes/week1/c.md"]
    assert "birch" not in get_searchable_text(ada)

    (notes / "week1/c.md").unlink()
    assert (
        pkb("sync", notes, "--prune", "--yes").last_line == "0 added, 1 removed, 2 already there."
    )


@pytest.mark.parametrize("source", ["week1", "week1/b.md"])
@pytest.mark.parametrize("has_state_file", [True, False])
def test_add_below_known_directory_uses_its_paths(
    pkb, ada, notes, tmp_path, source, has_state_file
):
    if not has_state_file:
        shutil.rmtree(tmp_path / "home")
    (notes / "week1/b.md").write_text(create_note("cedar"))
    result = pkb("add", notes / source)
    assert f"notes/week1/b.md is added beside another version. `sync {notes}/week1`" in result.text
    assert sorted(get_ids_by_path(ada)) == ["notes/a.md", "notes/week1/b.md"]

    assert "To remove: notes/week1/b.md" in pkb("sync", notes / "week1", "--yes").text
    assert "birch" not in get_searchable_text(ada)
    assert "cedar" in get_searchable_text(ada)


def test_copy_made_before_edit_keeps_old_content(pkb, ada, notes):
    document_id = ada.get_file(get_ids_by_path(ada)["notes/a.md"])["document_id"]
    shutil.copy(notes / "a.md", notes / "draft.md")
    (notes / "a.md").write_text(create_note("cedar"))
    assert pkb("sync", notes, "--yes").last_line == "1 added, 1 replaced, 1 already there."
    assert ada.search_sources("amber")[0] == "draft.md"
    assert ada.search_sources("cedar")[0] == "a.md"
    assert ada.get_file(get_ids_by_path(ada)["notes/a.md"])["document_id"] == document_id


def test_sync_lists_every_entry_that_it_erases_at_one_path(pkb, ada, notes):
    first_id = get_ids_by_path(ada)["notes/a.md"]
    second_id = ada.add_file("a.md", create_note("cedar"), "notes/a.md")
    (notes / "a.md").write_text(create_note("daisy"))
    result = pkb("sync", notes, stdin="y\n")
    assert f"To replace: notes/a.md ({second_id[:8]}" in result.text
    assert f"To remove: notes/a.md ({first_id[:8]}" in result.text
    assert "Replace 1 file and remove 1?" in result.text
    assert ada.get_state()["file_count"] == 2


@pytest.mark.parametrize("command", [("add",), ("sync", "--yes")])
def test_original_content_undoes_unfinished_replacement(pkb, ada, create_directory, command):
    directory = create_directory("data", {"a.json": '{"cupboard": "amber"}'})
    pkb("sync", directory)
    before = get_ids_by_path(ada)
    pkb("sync", create_directory("data", {"a.json": CORRUPT_JSON}), "--yes", status=1)
    create_directory("data", {"a.json": '{"cupboard": "amber"}'})
    assert pkb(*command, directory).last_line == "0 added, 1 restored."
    assert [file["id"] for file in ada.get_state()["files"]] == [before["data/a.json"]]


@pytest.mark.parametrize(
    ("filename", "content", "statuses"),
    [
        ("renamed.json", CORRUPT_JSON, [1, 0]),
        ("renamed.txt", bytes(range(256)) * 8, [1, 1]),
        ("renamed.pdf", None, [0, 0]),
    ],
    ids=["build fails", "rejected", "too large"],
)
def test_prune_keeps_renamed_file_whose_upload_fails(
    pkb, ada, notes, create_directory, filename, content, statuses
):
    (notes / "a.md").unlink()
    create_directory("notes", {filename: content or ""})
    if content is None:
        os.truncate(notes / filename, 300 << 20)
    for status in statuses:
        result = pkb("sync", notes, "--prune", "--yes", "--no-wait", status=status)
        assert f"Kept notes/a.md: notes/{filename} may be its new version" in result.text
        assert "amber" in get_searchable_text(ada)

    (notes / filename).unlink()
    create_directory("notes", {"renamed.md": create_note("cedar")})
    pkb("sync", notes, "--prune", "--yes")
    assert sorted(get_ids_by_path(ada)) == ["notes/renamed.md", "notes/week1/b.md"]


def test_entry_overwritten_with_duplicate_content_is_removed_only_by_prune(pkb, ada, notes):
    shutil.copy(notes / "week1/b.md", notes / "a.md")
    assert pkb("sync", notes, "--yes").last_line == "0 added, 2 already there."
    assert "amber" in get_searchable_text(ada)
    assert "1 removed" in pkb("sync", notes, "--yes", "--prune").last_line


def test_image_without_text_fails_once_and_does_not_block_prune(pkb, ada, notes):
    Image.new("RGB", (200, 200), "white").save(notes / "blank.png")
    assert pkb("sync", notes, status=1).last_line == "0 added, 2 already there, 1 failed."
    for command in ("add", "sync"):
        result = pkb(command, notes)
        assert "Not searchable notes/blank.png: blank.png is an image" in result.text
        assert result.last_line == "0 added, 2 already there, 1 failed before."
    pkb("add", notes / "blank.png", status=1)
    (notes / "a.md").unlink()
    assert "1 removed" in pkb("sync", notes, "--prune", "--yes").last_line


@pytest.mark.parametrize("command", ["add", "sync"])
def test_failed_json_renamed_to_txt_becomes_searchable(pkb, ada, create_directory, command):
    directory = create_directory("data", {"a.json": "[" * 500 + '"amber cupboard"' + "]" * 500})
    pkb(command, directory, status=1)
    (directory / "a.json").rename(directory / "a.txt")
    assert pkb(command, directory).last_line == "1 added."
    assert [(f["path"], f["status"]) for f in ada.get_state()["files"]] == [("data/a.txt", "ready")]


def test_state_file_without_optional_fields_is_loaded(pkb, ada, notes, tmp_path):
    [state_path] = (tmp_path / "home").rglob("folders.json")
    paths = {file_id: path for path, file_id in get_ids_by_path(ada).items()}
    record = {"inode": notes.stat().st_ino, "paths": paths, "mounts": []}
    state_path.write_text(json.dumps({str(notes.resolve()): record}))
    (notes / "week1/c.md").write_text(create_note("cedar"))
    (notes / "week1/b.md").unlink()
    pkb("add", notes / "week1/c.md")
    assert (
        pkb("sync", notes, "--prune", "--yes").last_line == "0 added, 1 removed, 2 already there."
    )
    assert sorted(get_ids_by_path(ada)) == ["notes/a.md", "notes/week1/c.md"]


def test_renamed_and_edited_file_stays_the_same_document(pkb, ada, notes):
    if not get_file_identity(notes / "a.md", 1):
        pytest.skip("The file system stores no birth time.")
    before = ada.get_file(get_ids_by_path(ada)["notes/a.md"])
    (notes / "a.md").rename(notes / "week1/renamed.md").write_text(create_note("cedar"))
    result = pkb("sync", notes, "--prune", "--yes")
    assert result.last_line == "0 added, 1 replaced, 1 moved, 1 already there."
    after = ada.get_file(get_ids_by_path(ada)["notes/week1/renamed.md"])
    assert after["document_id"] == before["document_id"]
    assert ada.search_sources("cedar")[0] == "renamed.md"
    assert ada.get_state()["file_count"] == 2
