"""The input of a parser."""

import os
from dataclasses import dataclass, field, fields
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Self

from pkb.common.text.decoding import detect_encoding

if TYPE_CHECKING:
    from pkb.common.settings import Settings


@dataclass(frozen=True)
class ParserOptions:
    """The settings of the same names, as a plain value that a parser process loads quickly."""

    max_pages: int
    max_pixels: int
    max_unpacked_bytes: int
    max_archive_members: int
    max_archive_ratio: int
    max_json_depth: int
    max_chunks_per_file: int
    mineru_url: str | None
    vision_enabled: bool
    vision_url: str | None
    vision_model: str | None
    vision_api_key: str | None = field(repr=False)
    libreoffice_bin: str | None

    @classmethod
    def from_settings(cls, settings: Settings) -> Self:
        values = {field.name: getattr(settings, field.name) for field in fields(cls)}
        key = settings.vision_api_key
        values["vision_api_key"] = key.get_secret_value() if key else None
        if settings.libreoffice_bin and os.sep in settings.libreoffice_bin:
            # A parser process has another working directory.
            values["libreoffice_bin"] = str(Path(settings.libreoffice_bin).absolute())
        return cls(**values)


@dataclass(frozen=True)
class Source:
    # The original file. Its name is an id, with no extension.
    path: Path
    # The name under which it was uploaded.
    filename: str
    # The detected format: a key of `registry.FORMATS`.
    format: str
    options: ParserOptions
    # Whether the parser runs only to give the image pass each placeholder's `image_data`.
    extracts_images: bool = False

    @cached_property
    def encoding(self) -> str | None:
        """The text encoding of the file, or None if it is binary or corrupt."""
        return detect_encoding(self.path.read_bytes())
