"""Formats search results for the terminal."""

import math
import re
import textwrap

from rich.console import Console
from rich.padding import Padding
from rich.text import Text

from pkb.cli.terminal import print_line, sanitize_line, sanitize_text
from pkb.client.answers import Answer, Found, Locator, Result
from pkb.common.text.language import HAN, STOP_WORDS

_DEGRADED_MESSAGES = {
    "personal_knowledge_base_empty": "You have no files yet. Add some with `pkb add`.",
    "personal_collection_not_ready": "Your files are not searchable yet. See `pkb ls`.",
    "files_still_building": "Some files are not searchable yet. See `pkb ls`.",
    "files_changing": "Files changed during the search, so results may be missing. Search again.",
    "vectors_pending": "For now, some files are found by keywords alone.",
    "images_pending": "The text inside some images is not searchable yet.",
    "dense_unavailable": "For now, files are found by keywords alone.",
    "chat_model_unavailable": "The chat model is unavailable, so the answer is quoted.",
    "answer_truncated": "The chat model's answer was cut off.",
    "context_truncated": "The documents are too long for the chat model, so it read parts of them.",
    "cross_encoder_unavailable": (
        "The cross-encoder is still loading or unavailable, so the answer may be worse."
    ),
}
_TERM = re.compile(f"([{HAN}]+)|[^\\W{HAN}]+")
_QUESTION_BIGRAMS = {"什么", "怎么", "如何", "为什", "哪些"}


def print_results(response: Found | Answer, *, name_collections: bool = False) -> None:
    console = Console(highlight=False)
    pattern = compile_query_pattern(response["query"])
    for result in response["results"]:
        console.print(_format_heading(result, name_collections), soft_wrap=True)
        passage = Text(sanitize_text(result["content"]).strip())
        passage.highlight_regex(pattern, "bold yellow")
        if console.is_terminal:
            console.print(Padding.indent(passage, 3), "")
        else:  # Unwrapped, so that a phrase can be found with grep.
            console.print(Text(textwrap.indent(passage.plain, "   ") + "\n"), soft_wrap=True)
    if not response["results"]:
        print_line("Nothing found.")
    print_degraded_reasons(response["degraded"])


def print_degraded_reasons(reasons: list[str]) -> None:
    for reason in reasons:
        print_line(
            _DEGRADED_MESSAGES.get(
                reason, f"The results may be incomplete: {reason.replace('_', ' ')}."
            )
        )


def compile_query_pattern(query: str) -> re.Pattern[str]:
    """Return a pattern for the words of `query`, their suffixed forms, and its Han bigrams."""
    patterns = set()
    for term in _TERM.finditer(query):
        if han := term[1]:
            pairs = {han[start : start + 2] for start in range(max(len(han) - 1, 1))}
            for pair in pairs - _QUESTION_BIGRAMS:
                # Lookarounds match one character at a time, since bigrams overlap.
                patterns |= {f"{pair[0]}(?={pair[1:]})", f"(?<={pair[:-1]}){pair[-1]}"}
        elif (word := term[0]).lower() not in STOP_WORDS:
            ending = "[a-z]*" if len(word) > 3 else "(?![a-z0-9])"
            patterns.add(
                f"(?<![a-z0-9]){word.removesuffix('s') if len(word) > 4 else word}{ending}"
            )
    return re.compile("|".join(sorted(patterns)) or "(?!)", re.IGNORECASE)


def format_location(locators: list[Locator]) -> str:
    """Format a passage's `locators`, which are in reading order, as in `pages 3-4`."""
    parts = []
    for unit, first, last in (
        ("page", "page", "page"),
        ("slide", "slide", "slide"),
        ("chapter", "chapter", "chapter"),
        ("cell", "cell", "cell"),
        ("line", "start_line", "end_line"),
        ("row", "start_row", "end_row"),
    ):
        numbers = [
            n for locator in locators for n in map(locator.get, (first, last)) if isinstance(n, int)
        ]
        if numbers:
            low, high = min(numbers), max(numbers)
            parts.append(f"{unit} {low}" if low == high else f"{unit}s {low}-{high}")
    if labels := list(dict.fromkeys(filter(None, (n.get("page_label") for n in locators)))):
        printed = f"{labels[0]}-{labels[-1]}" if len(labels) > 1 else labels[0]
        parts[0] += f" (printed {printed})"
    start = locators[0]
    if "start_seconds" in start:
        times = start["start_seconds"], math.ceil(locators[-1]["end_seconds"])
        parts.append("-".join(map(_format_time, times)))
    parts += ["!".join(filter(None, (start.get("sheet"), start.get("cell_range"))))]
    return ", ".join(filter(None, (*parts, start.get("pointer"))))


def _format_time(seconds: float) -> str:
    """Format `seconds` as a video player does: `1:05` or `1:02:05`."""
    minutes, second = divmod(int(seconds), 60)
    hour, minute = divmod(minutes, 60)
    return f"{hour}:{minute:02}:{second:02}" if hour else f"{minute}:{second:02}"


def _format_heading(result: Result, name_collection: bool) -> Text:
    locators = [locator for evidence in result["evidence"] for locator in evidence["locators"]]
    parts = [
        (f"{result['rank']}. {result['source']}", "bold cyan"),
        (result["section"], "cyan"),
        (format_location(locators or [result["location"]]), "green"),
        (result["collection_name"] if name_collection else "", "magenta"),
    ]
    return Text("  |  ", "dim").join(
        Text(sanitize_line(text), f"not dim {style}") for text, style in parts if text
    )
