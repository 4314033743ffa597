"""The marker of a page in the text that agents read."""


def format_page_marker(page: int, page_label: str) -> str:
    """`page_label` is the printed page number, or "" if it equals `page`."""
    return f"[p.{page}, printed {' '.join(page_label.split())}]" if page_label else f"[p.{page}]"
