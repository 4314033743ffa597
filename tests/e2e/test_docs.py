import re
import shlex
from pathlib import Path

import click

from pkb.cli.main import _SECTIONS

PROJECT = Path(__file__).parents[2]
PAGES = [PROJECT / "README.md", *sorted(PROJECT.glob("docs/*.md"))]


def list_anchors(page):
    headings = re.findall(r"^#+ (.+)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_every_internal_link_in_docs_resolves():
    for page in PAGES:
        for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / path if path else page
            assert target.exists() and (not anchor or anchor in list_anchors(target)), (
                page,
                path,
                anchor,
            )


def test_readme_links_to_every_docs_page():
    readme = PAGES[0].read_text()
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in readme] == []


def test_docs_mention_every_route(ada):
    manual = "\n".join(page.read_text() for page in PAGES)
    openapi_paths = ada.http.get("/openapi.json").json()["paths"]
    documented_paths = set(re.findall(r"/[\w/{}.-]+", re.sub(r"\{\w+\}", "{}", manual)))
    # The manual states each of these prefixes once, above its table of routes.
    prefix = r"^/api/(v1|(me|collections/\{\w+\})/knowledge-base|collections)(?=/)"
    route_suffixes = {re.sub(r"\{\w+\}", "{}", re.sub(prefix, "", path)) for path in openapi_paths}
    assert {
        e for e in route_suffixes if not any(name.endswith(e) for name in documented_paths)
    } == set()


def test_every_command_of_the_class_manual_parses(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "class.xlsx").touch()
    lines = re.findall(
        r"(?:^|`)pkb ([^`>\n]+)", (PROJECT / "docs/class.md").read_text(), re.MULTILINE
    )
    commands = {name: item for group in _SECTIONS.values() for name, item in group.commands.items()}
    assert len(lines) > 20
    for line in lines:
        command, arguments = click.Group(commands=commands), shlex.split(line)
        while isinstance(command, click.Group):
            command = command.commands[arguments.pop(0)]
        command.make_context(line, arguments).close()
