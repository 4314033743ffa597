"""The `stage_detail` of a file that is being built."""

from pkb.messages import Message, create_message


def describe_progress(done: int, total: int, unit: str) -> Message:
    """`unit` is that of a `Slice`, or "passages"."""
    match unit:
        case "pages":
            return create_message("progress_pages", t"{done:,} of {total:,} pages")
        case "slides":
            return create_message("progress_slides", t"{done:,} of {total:,} slides")
        case "rows":
            return create_message("progress_rows", t"{done:,} of {total:,} rows")
        case "lines":
            return create_message("progress_lines", t"{done:,} of {total:,} lines")
        case "paragraphs":
            return create_message("progress_paragraphs", t"{done:,} of {total:,} paragraphs")
        case "images":
            return create_message("progress_images", t"{done:,} of {total:,} images")
        case "passages":
            return create_message("progress_passages", t"{done:,} of {total:,} passages")
    return create_message("progress_entries", t"{done:,} of {total:,} entries")
