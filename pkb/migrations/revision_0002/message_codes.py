"""Convert stored errors and warnings from English text to JSON with a code and parameters."""

import json
import re
from typing import Any

import sqlalchemy as sa
from alembic import op

_JOB_TABLES = ("identity_jobs", "ingest_jobs", "study_jobs")
_REBUILD_FAILED = "The last rebuild failed, so the earlier passages were kept. "
# The texts that the web app of revision 0001 translated. Any other becomes "unclassified".
_PATTERNS = {
    "attempts_exhausted": r"attempts_exhausted",
    "file_password_protected": r"(?P<filename>.+) needs a password\. .*",
    "file_drm_protected": r"(?P<filename>.+) is locked by a certificate or DRM\. .*",
    "original_corrupt": r"The server's copy of (?P<filename>.+) is damaged or missing\..*",
    "file_corrupt": r"(?P<filename>.+) is damaged(?: or incomplete|, or was not saved).*",
    "image_has_no_text": r"(?P<filename>.+) is a picture with no readable text\.",
    "no_text_found": r"No text was found in (?P<filename>.+?\.\w+)\.(?P<warnings>| .*)",
    "objects_not_searchable": r"Text inside (?P<object_count>\d+) pictures? or objects? .*",
    "slide_objects_not_searchable": r"Text inside .* on slides? (?P<slides>[\d, ]*\d) c.*",
    "sheet_images_not_searchable": r"Text inside the pictures on sheet (?P<name>.+) cannot .*",
}


def upgrade() -> None:
    db = op.get_bind()
    for name in ("files", *_JOB_TABLES):
        table = sa.table(name, sa.column("id"), sa.column("error"))
        for row in db.execute(table.select().where(table.c.error != "")).all():
            error = json.dumps(_convert_text(row.error), ensure_ascii=False)
            db.execute(table.update().where(table.c.id == row.id).values(error=error))
    for name in _JOB_TABLES:  # A job reports its progress again when it runs.
        op.execute(f"UPDATE {name} SET detail = ''")

    key = [sa.column("file_id", sa.String), sa.column("generation", sa.String)]
    table = sa.table("placements", *key, sa.column("warnings", sa.JSON))
    for row in db.execute(table.select().where(sa.cast(table.c.warnings, sa.Text) != "[]")).all():
        update = table.update().filter_by(file_id=row.file_id, generation=row.generation)
        db.execute(update.values(warnings=[_convert_text(text) for text in row.warnings]))


def _convert_text(text: str) -> dict[str, Any]:
    if text.startswith(_REBUILD_FAILED):
        params = {"error": _convert_text(text.removeprefix(_REBUILD_FAILED))}
        return {"error_code": "rebuild_failed", "params": params, "text": text}
    for code, pattern in _PATTERNS.items():
        if match := re.fullmatch(pattern, text):
            return {"error_code": code, "params": match.groupdict(), "text": text}
    return {"error_code": "unclassified", "params": {}, "text": text}
