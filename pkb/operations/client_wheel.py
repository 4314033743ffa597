"""Builds the client-only wheel from this installation's modules.

So it needs no checkout and no build tool, and a server always offers the client that matches it.
`python -m pkb.operations.client_wheel DIRECTORY` writes it there.
"""

import ast
import base64
import hashlib
import io
import sys
import zipfile
from collections.abc import Iterator
from importlib import metadata
from pathlib import Path

import pkb

ENTRY_MODULE = "pkb.cli.client_main"
# A test compares them with pyproject.toml, and with the modules' imports.
REQUIREMENTS = (
    "click>=8.5,<9",
    "filelock>=4.7,<5",
    "pathspec>=1.1,<2",
    "platformdirs>=4.3,<5",
    "protobuf>=7.37,<8",
    "rich>=14,<16",
    "urllib3>=2.5,<3",
    "watchfiles>=1.3,<2",
)
_SOURCE_ROOT = Path(pkb.__file__).parents[1]
_WHEEL_FILE = (
    "Wheel-Version: 1.0\nGenerator: personal-kb\nRoot-Is-Purelib: true\nTag: py3-none-any\n"
)


def get_wheel_filename() -> str:
    return f"personal_kb_client-{metadata.version('personal-kb')}-py3-none-any.whl"


def build_wheel() -> bytes:
    """Equal sources give equal bytes."""
    server = metadata.metadata("personal-kb")
    paths = [*list_module_paths(), _SOURCE_ROOT / "pkb/py.typed"]
    files = {path.relative_to(_SOURCE_ROOT).as_posix(): path.read_bytes() for path in paths}
    info = f"personal_kb_client-{server['Version']}.dist-info"
    fields = [
        "Metadata-Version: 2.4",
        "Name: personal-kb-client",
        "Summary: The command line and Python client of a personal-kb server",
        *(
            f"{name}: {server[name]}"
            for name in ("Version", "License-Expression", "Requires-Python")
        ),
        *(f"Requires-Dist: {requirement}" for requirement in REQUIREMENTS),
    ]
    files[f"{info}/METADATA"] = "".join(f"{field}\n" for field in fields).encode()
    files[f"{info}/WHEEL"] = _WHEEL_FILE.encode()
    files[f"{info}/entry_points.txt"] = f"[console_scripts]\npkb = {ENTRY_MODULE}:main\n".encode()
    if license_text := metadata.distribution("personal-kb").read_text("licenses/LICENSE"):
        files[f"{info}/licenses/LICENSE"] = license_text.encode()
    rows = [f"{name},{_format_hash(data)},{len(data)}\n" for name, data in files.items()]
    files[f"{info}/RECORD"] = "".join([*rows, f"{info}/RECORD,,\n"]).encode()
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, data in files.items():
            member = zipfile.ZipInfo(name)  # Its default timestamp is constant.
            member.external_attr = 0o100644 << 16
            archive.writestr(member, data, zipfile.ZIP_DEFLATED)
    return buffer.getvalue()


def list_module_paths() -> list[Path]:
    """Return the project's files that `ENTRY_MODULE` imports, directly or not, lazily or not."""
    paths: set[Path] = set()
    pending = [ENTRY_MODULE]
    while pending:
        name = pending.pop()
        base = _SOURCE_ROOT.joinpath(*name.split("."))
        for path in (base.with_suffix(".py"), base / "__init__.py"):
            # On a case-insensitive file system, a class could match a module.
            if name.islower() and path not in paths and path.is_file():
                paths.add(path)
                pending += [item for item in iterate_imports(path) if item.startswith("pkb.")]
                pending += [name.rsplit(".", n)[0] for n in range(1, name.count(".") + 1)]
    # Type checkers need the stubs of the generated modules.
    return sorted(paths | set(filter(Path.is_file, (path.with_suffix(".pyi") for path in paths))))


def iterate_imports(path: Path) -> Iterator[str]:
    """Yield the dotted names that the file `path` imports. Not each is a module."""
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and node.module:
            yield node.module
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def _format_hash(data: bytes) -> str:
    return f"sha256={base64.urlsafe_b64encode(hashlib.sha256(data).digest()).decode().rstrip('=')}"


if __name__ == "__main__":
    Path(sys.argv[1], get_wheel_filename()).write_bytes(build_wheel())
