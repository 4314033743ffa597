"""Cell text with character formats."""

from pkb_ingest.parsers.common.runs import PLAIN, RunFormat, join_runs

# A plain string, or runs. A run without a format has that of its cell.
RichText = str | list[tuple[str, RunFormat | None]]


def render_rich_text(text: RichText, cell_format: RunFormat = PLAIN, has_fill: bool = True) -> str:
    """Return `text` as it is displayed. White text is visible if its cell `has_fill`."""
    if isinstance(text, str) and cell_format == PLAIN:
        return text
    runs = [(text, None)] if isinstance(text, str) else text
    formats = (run_format or cell_format for _, run_format in runs)
    return join_runs(
        (part, run_format._replace(is_hidden=False) if has_fill else run_format)
        for (part, _), run_format in zip(runs, formats, strict=True)
    )
