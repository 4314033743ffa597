"""`pkb search`, `ls`, `rm` and `export`."""

import json
import subprocess
import sys

from pkb.cli.results import compile_query_pattern
from pkb.client import Client
from pkb.client.exporter import export_file
from testkit.courses import Course
from testkit.samples.pdfs import create_text_pdf
from testkit.server import PKB
from testkit.texts import create_note


def read_tree(directory):
    files = (path for path in directory.rglob("*") if path.is_file())
    return {path.relative_to(directory).as_posix(): path.read_text() for path in files}


def test_search_prints_location_and_json_equals_server_response(pkb, ada):
    assert "You have no files yet" in pkb("search", "moraines").text
    ada.add_file(
        "ice.pdf", create_text_pdf([["Snow hardens."], ["Moraines mark where ice ended."]])
    )
    ada.add_file("a.md", create_note("amber"), "notes/a.md")

    heading = pkb("search", "moraines", "ice", "-k", 1).text.splitlines()[0]
    assert heading.startswith("1. ice.pdf  |  page")
    assert heading.endswith("2")
    assert json.loads(pkb("search", "moraines", "--json").text) == ada.search("moraines")
    filtered_output = pkb("search", "moraines", "--in", "notes").text
    assert "1. a.md" in filtered_output
    assert "ice.pdf" not in filtered_output


def test_query_pattern_matches_terms_but_not_stop_words():
    pattern = compile_query_pattern("what are gradients 什么是梯度下降")
    assert pattern.findall("What a gradient is. Care!") == ["gradient"]
    assert "".join(pattern.findall("随机梯度下降的高度")) == "梯度下降"


def test_output_neutralizes_markup_and_escape_sequences(pkb, client_env, ada):
    text = "The cupboard is [red]locked[bold] :smile: \x1b]0;owned\x1b\\ \x1b[2J \u202e shut."
    ada.add_file("[bold]x[:smile:].txt", text + " Nothing else is kept in there." * 5)
    terminal_env = client_env | {
        "PERSONAL_KB_TOKEN": ada.token,
        "FORCE_COLOR": "1",
        "COLUMNS": "300",
    }

    colored_output = pkb.func(terminal_env, "search", "cupboard").text
    assert "\x1b[1;33mcupboard" in colored_output
    assert "[red]locked[bold] :smile:" in colored_output
    for output in (colored_output, pkb("search", "cupboard", "--json").text, pkb("ls").text):
        assert "[bold]x[:smile:].txt" in output
        assert not any(code in output for code in ("\x1b]", "\x1b[2J", "\u202e"))
    assert "\x1b" not in pkb("rm", "\x1b[2J", status=1).text


def test_rm_accepts_paths_and_ids_and_confirms_directories(pkb, ada, bo):
    ids = [
        ada.add_file("n.md", create_note(w), f"notes/{w}.md") for w in ("amber", "birch", "cedar")
    ]
    other_user_file_id = bo.add_file("elm.md", create_note("elm"))
    assert f"{ids[0][:8]}  ready" in pkb("ls").text

    pkb("rm", "notes/amber.md", other_user_file_id, status=1)
    pkb("rm", "", status=1)
    pkb("rm", "notes", stdin="n\n", status=1)
    assert (ada.get_state()["file_count"], bo.get_state()["file_count"]) == (3, 1)
    assert pkb("rm", ids[0][:8], "notes/birch.md").text.count("Removed") == 2
    pkb("rm", "notes", stdin="n\n", status=1)
    assert [file["id"] for file in json.loads(pkb("ls", "--json").text)["files"]] == ids[2:]
    pkb("rm", "notes", "--yes")
    assert ada.get_state()["files"] == []


def test_export_downloads_every_original_without_overwriting(pkb, ada, create_directory):
    for word, path in (("amber", "笔记/a.md"), ("birch", "笔记/a.md"), ("cedar", "c.md")):
        ada.upload_file("n.md", create_note(word), path)
    output_directory = create_directory("out", {"c.md": "mine"})

    assert pkb("export", output_directory).last_line == "3 written, 0 already there, 0 failed."
    assert pkb("export", output_directory).last_line == "0 written, 3 already there, 0 failed."
    assert read_tree(output_directory) == {
        "c.md": "mine",
        "c (2).md": create_note("cedar"),
        "笔记/a.md": create_note("amber"),
        "笔记/a (2).md": create_note("birch"),
    }


def test_export_never_writes_outside_output_directory(server, ada, tmp_path):
    file = ada.get_file(ada.upload_file("a.md", create_note("amber")))
    output_directory, outside = tmp_path / "deep" / "out", tmp_path / "outside"
    output_directory.mkdir(parents=True)
    outside.mkdir()
    (output_directory / "link").symlink_to(outside)
    (output_directory / "dangling.md").symlink_to(outside / "made.md")
    paths = ["../a.md", f"{outside}/a.md", "x/../../a.md", "..\\a.md", "link/a.md", "dangling.md"]

    with Client(server.url, ada.token) as client:
        for path in [*paths, "..", "", "长" * 200 + ".md"]:
            target, _ = export_file(client, file | {"path": path}, output_directory)
            assert target.resolve().is_relative_to(output_directory)
            assert target.read_text() == create_note("amber")
    assert all(name.startswith("deep/out/") for name in read_tree(tmp_path))


def test_export_of_corrupt_original_fails_and_writes_nothing(pkb, server, ada, tmp_path):
    file_id = ada.add_file("a.md", create_note("amber"))
    (server.root / "files" / ada.id / file_id).write_text(create_note("umber"))
    try:
        assert "1 failed" in pkb("export", tmp_path / "out", status=1).last_line
    finally:
        ada.delete_file(file_id)
    assert read_tree(tmp_path / "out") == {}


def test_user_commands_import_no_server_module(client_env, ada, create_directory):
    env = client_env | {"PERSONAL_KB_TOKEN": ada.token}
    server_modules = (
        "grpc",
        "sqlalchemy",
        "numpy",
        "pydantic",
        "fastapi",
        "pkb_",
        "pkb.common.settings",
    )
    for command in (
        ("sync", create_directory("notes", {"a.md": create_note("amber")})),
        ("search", "amber"),
    ):
        arguments = [sys.executable, "-X", "importtime", PKB, *command]
        result = subprocess.run(arguments, env=env, capture_output=True, text=True, check=True)
        modules = [line.rpartition("|")[2].strip() for line in result.stderr.splitlines()]
        assert "pkb.client.api" in modules
        assert [module for module in modules if module.startswith(server_modules)] == []


def test_search_with_empty_file_ids_finds_nothing(server, ada):
    ada.add_file("a.md", create_note("amber"))
    with Client(server.url, ada.token) as client:
        assert client.search("amber", file_ids=[])["results"] == []
        assert client.search("amber")["results"][0]["source"] == "a.md"


def test_ls_counts_every_owned_collection_against_the_quota(pkb, ada, bo):
    owned, joined = Course(ada), Course(bo)
    joined.add_member(ada)
    for files in (ada, owned.files, joined.files):
        files.upload_file("a.txt", "a" * 1024)
    assert pkb("ls").text.splitlines()[-2:] == [
        "1 file, 1 KiB.",
        "All your collections: 2 of 1,000 files, 2 KiB of 10 GiB.",
    ]
    assert pkb("ls", "--collection", joined.id).last_line == "1 file, 1 KiB."
