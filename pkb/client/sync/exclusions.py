"""The files of a project directory that are not its author's documents."""

import re
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pathspec import GitIgnoreSpec

# Dependencies and build output. web/src/features/uploads/exclusions.ts has the same rules.
_GENERATED_DIRECTORY = re.compile(
    r"node_modules|bower_components|site-packages|venv|vendor|__pycache__|.*\.egg-info"
    r"|build|_build|dist|target|_site|htmlcov|cmake-build-.*"
)
# Release 0.1.0 uploaded these types from anywhere, and a synced directory must keep them.
_NEVER_EXCLUDED = frozenset(
    {"pdf", "doc", "docx", "ppt", "pptx", "xls", "xlsx", "csv", "txt", "md", "json"}
    | {"png", "jpg", "jpeg", "webp"}
)


class Exclusions:
    """Applies the `.gitignore` files in `root` and below it."""

    def __init__(self, root: Path) -> None:
        self._root = root
        self._specs: dict[Path, GitIgnoreSpec] = {}

    def is_excluded(self, path: Path) -> bool:
        """`path` is a file below the root. Raise OSError if a `.gitignore` is unreadable."""
        if path.suffix[1:].lower() in _NEVER_EXCLUDED:
            return False
        parts = path.relative_to(self._root).parts
        if any(map(_GENERATED_DIRECTORY.fullmatch, parts[:-1])):
            return True
        # As in Git, no pattern includes a file again whose directory is ignored.
        return any(
            self._is_ignored(parts[:length], is_directory=length < len(parts))
            for length in range(1, len(parts) + 1)
        )

    def _is_ignored(self, parts: tuple[str, ...], *, is_directory: bool) -> bool:
        """The deepest `.gitignore` with a matching pattern decides."""
        for depth in reversed(range(len(parts))):
            spec = self._load_spec(self._root.joinpath(*parts[:depth]))
            is_ignored = spec.check_file("/".join(parts[depth:]) + "/" * is_directory).include
            if is_ignored is not None:
                return is_ignored
        return False

    def _load_spec(self, directory: Path) -> GitIgnoreSpec:
        if directory not in self._specs:
            from pathspec import GitIgnoreSpec  # Slow to import, and most types never need it.

            path = directory / ".gitignore"
            lines = path.read_text("utf-8-sig", "replace").splitlines() if path.is_file() else []
            self._specs[directory] = GitIgnoreSpec.from_lines(filter(_is_valid_pattern, lines))
        return self._specs[directory]


def _is_valid_pattern(line: str) -> bool:
    """Git skips an invalid pattern, such as one that ends with a backslash."""
    from pathspec import GitIgnoreSpec

    try:
        GitIgnoreSpec.from_lines([line])
    except ValueError, re.error:
        return False
    return True
