import os

from testkit.texts import create_note


def list_paths(member):
    return sorted(file["path"] for file in member.get_state()["files"])


def test_add_of_directory_continues_after_invalid_files(pkb, ada, create_directory):
    directory = create_directory(
        "notes",
        {
            "week1/amber.md": create_note("amber"),
            "讲义.MD": "# 梯度\n\n梯度下降沿着负梯度方向更新参数。\n",
            "week2/amber again.md": create_note("amber"),
            ".git/config.txt": "hidden",
            "~$draft.docx": "lock",
            "Thumbs.db": "clutter",
            "empty.txt": "",
            "setup.exe": "MZ",
            "noise.txt": bytes(range(256)) * 8,
            "truncated.pdf": "%PDF-1.4 and no more",
            "huge.pdf": "",
        },
    )
    os.truncate(directory / "huge.pdf", 300 << 20)
    os.mkfifo(directory / "pipe.txt")
    (directory / "loop").symlink_to(".")
    (directory / "dead.md").symlink_to("nowhere")

    result = pkb("add", directory, status=1)

    assert result.last_line == "2 added, 1 already there, 5 skipped, 3 failed."
    for line in (
        f"Skipped {directory}/empty.txt: empty",
        f"Skipped {directory}/setup.exe: unsupported type",
        f"Skipped {directory}/huge.pdf: too large",
        f"Skipped {directory}/pipe.txt: not a regular file",
        f"Failed {directory}/dead.md: cannot be read",
        f"Failed {directory}/noise.txt: ",
        "Failed notes/truncated.pdf: ",
    ):
        assert line in result.text
    assert not any(name in result.text for name in (".git", "draft", "Thumbs"))
    assert list_paths(ada) == ["notes/truncated.pdf", "notes/week1/amber.md", "notes/讲义.MD"]
    assert ada.search_sources("梯度下降")[0] == "讲义.MD"


def test_add_uploads_multiple_batches_and_does_not_resend_them(pkb, ada, create_directory):
    directory = create_directory(
        "many", {f"{n}.txt": f"Drawer {n} holds string." for n in range(22)}
    )
    assert pkb("add", directory, "--no-wait").last_line == "22 added."
    assert ada.get_state()["file_count"] == 22
    assert pkb("add", directory).last_line == "0 added, 22 already there."
    assert {file["status"] for file in ada.get_state()["files"]} == {"ready"}


def test_add_never_replaces_a_file(pkb, ada, create_directory):
    pkb("add", create_directory("notes", {"a.md": create_note("amber")}))
    result = pkb("add", create_directory("notes", {"a.md": create_note("birch")}))
    assert "beside another version" in result.text
    assert list_paths(ada) == ["notes/a.md", "notes/a.md"]


def test_missing_or_unsupported_argument_does_not_affect_other_files(pkb, ada, create_directory):
    directory = create_directory("notes", {"a.md": create_note("amber"), "b.exe": "MZ"})
    result = pkb("add", directory / "typo.md", directory / "a.md", directory / "b.exe", status=1)
    assert result.last_line == "1 added, 2 failed."
    assert list_paths(ada) == ["a.md"]


def test_add_with_read_only_token_fails_and_stores_nothing(pkb, client_env, ada, create_directory):
    response = ada.http.post("/api/v1/tokens", json={"name": "agent", "readOnly": True})
    env = client_env | {"PERSONAL_KB_TOKEN": response.json()["data"]["token"]}
    result = pkb.func(
        env, "add", create_directory("notes", {"a.md": create_note("amber")}), status=1
    )
    assert "read" in result.last_line
    assert list_paths(ada) == []
