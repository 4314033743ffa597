"""Warnings about pages whose content is not searchable."""

from collections.abc import Sequence

from pkb.messages import Message, create_message

_MAX_LISTED_PAGES = 10


def describe_skipped_pages(
    corrupt: Sequence[int] = (), without_text: Sequence[int] = (), partly_read: Sequence[int] = ()
) -> list[Message]:
    """Return one warning for each list of page numbers that is not empty."""
    warnings = []
    if pages := corrupt[:_MAX_LISTED_PAGES]:
        warnings.append(
            create_message(
                "pages_corrupt",
                t"Skipped as corrupt: {_pluralize(pages)} {pages}{_describe_rest(corrupt)}.",
                page_count=len(corrupt),
            )
        )
    if pages := without_text[:_MAX_LISTED_PAGES]:
        warnings.append(
            create_message(
                "pages_have_no_text",
                t"Only images, with no readable text: "
                t"{_pluralize(pages)} {pages}{_describe_rest(without_text)}.",
                page_count=len(without_text),
            )
        )
    if pages := partly_read[:_MAX_LISTED_PAGES]:
        warnings.append(
            create_message(
                "pages_partly_unreadable",
                t"Some formulas or symbols could not be read, and are marked [unreadable]: "
                t"{_pluralize(pages)} {pages}{_describe_rest(partly_read)}.",
                page_count=len(partly_read),
            )
        )
    return warnings


def _pluralize(pages: Sequence[int]) -> str:
    return "pages" if len(pages) > 1 else "page"


def _describe_rest(pages: Sequence[int]) -> str:
    omitted_count = len(pages) - _MAX_LISTED_PAGES
    return f" and {omitted_count} more" if omitted_count > 0 else ""
