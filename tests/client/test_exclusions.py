"""Source code and generated files in a directory."""

import shutil
import subprocess

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pkb.client.sync.scanner import scan_path
from testkit.texts import create_note

PROJECT = {
    "notes.md": create_note("amber"),
    "solutions.py": "def solve():\n    return 42\n",
    "syllabus.html": "<p>The quiz is on Friday.</p>",
    ".gitignore": "*.html\n!syllabus.html\n*.md\nprivate/\ninvalid\\\n",
    "draft.html": "<p>A draft.</p>",
    "private/.gitignore": "!key.tex\n",
    "private/key.tex": "The answer key.",
    "node_modules/left-pad/index.js": "module.exports = 1;\n",
    "build/slides.txt": create_note("birch"),
}


def list_paths(directory, **options):
    scan = scan_path(directory, ["md", "txt", "html", "tex"], 1 << 20, ["py", "js"], **options)
    return sorted(file.path for file in scan.files)


def test_exclusions_apply_to_new_types_only_and_code_is_opt_in(create_directory):
    directory = create_directory("course", PROJECT)
    assert list_paths(directory) == ["build/slides.txt", "notes.md", "syllabus.html"]
    assert set(list_paths(directory, include_code=True)) - set(list_paths(directory)) == {
        "solutions.py"
    }
    assert list_paths(directory / "node_modules/left-pad/index.js") == ["index.js"]


PATTERNS = st.lists(
    st.sampled_from(["*.tex", "!a.tex", "/a.tex", "x/", "!x/", "y", "x/*", "**/y/b.tex", "!*.tex"]),
    max_size=3,
)


@settings(max_examples=40)
@given(top=PATTERNS, nested=PATTERNS)
def test_gitignore_excludes_the_same_files_as_git(create_directory, top, nested):
    if not shutil.which("git"):
        pytest.skip("git is not installed")
    files = {f"{parent}{name}.tex": "text" for parent in ("", "x/", "y/", "x/y/") for name in "ab"}
    rules = {".gitignore": "\n".join(top), "x/.gitignore": "\n".join(nested)}
    directory = create_directory("repository", files | rules)
    subprocess.run(["git", "init", "--quiet", directory], check=True)
    command = ["git", "ls-files", "--others", "--exclude-per-directory=.gitignore", "*.tex"]
    expected = subprocess.check_output(command, cwd=directory, text=True).split()
    assert list_paths(directory) == sorted(expected)


def test_sync_takes_code_only_on_request_and_never_prunes_a_skipped_file(
    pkb, ada, create_directory
):
    def list_stored_names():
        return sorted(file["filename"] for file in ada.get_state()["files"])

    directory = create_directory("course", PROJECT)
    assert "solutions.py: source code, which `--code` adds" in pkb("sync", directory).text
    assert list_stored_names() == ["notes.md", "slides.txt", "syllabus.html"]
    pkb("sync", directory, "--code")
    (directory / ".gitignore").write_text("*\n")
    pkb("sync", directory, "--prune", "--yes")
    assert list_stored_names() == ["notes.md", "slides.txt", "solutions.py", "syllabus.html"]
