"""Parses SRT and WebVTT subtitles into sentences with their times."""

import html
import re
from collections.abc import Iterator
from typing import NamedTuple

from pkb.common.text.language import ends_sentence
from pkb.common.text.sentences import estimate_tokens
from pkb.errors import PkbError, Reason
from pkb.ingest.v1.artifacts_pb2 import Block, Slice
from pkb_ingest.parsers.common import locators
from pkb_ingest.parsers.common.decoding import read_text
from pkb_ingest.parsers.common.runs import mark_struck_text
from pkb_ingest.parsers.common.slicing import Step, build_slices
from pkb_ingest.parsers.common.source import Source
from pkb_ingest.parsers.common.symbols import format_script
from pkb_ingest.parsers.text.html_tags import find_end_tag_names

_TIMESTAMP = r"(?:\d{1,4}:)?\d{1,3}:\d{1,2}(?:[.,]\d{1,6})?"
_TIMING = re.compile(rf"^[ \t]*+({_TIMESTAMP}) *+-+> *+({_TIMESTAMP}).*", re.MULTILINE)
_COMMENT = re.compile(r"\n\n(?:NOTE|STYLE|REGION)\b(?:.+|\n(?!\n))*+")
_VOICE = re.compile(r"(?<![A-Za-z0-9])<v(?:\.[^\s<>]*)? +([^<>\n]+)>")
_FORMATTED_TEXT = re.compile(r"<(sup|sub|s)>([^<]*)</\1>", re.IGNORECASE)
# Only the formats' own tags, so that `a<b and c>d` and `List<String>` stay text.
_MARKUP = re.compile(
    r"<rt>[^<]*|<(?P<name>[bciuv])>|</?(?:[bciuv]|font|lang|ruby|rt)(?:\.[^\s<>]*)? *>"
    r"|<(?:[biu]|font) +[\w-]+ *=(?!=)[^<>\n]*>|<lang(?:\.[^\s<>]*)? +[\w-]+>"
    rf"|<{_TIMESTAMP}>|\{{\\[^{{}}]*\}}",
    re.IGNORECASE,
)
# Automatic captions have no punctuation, so a block also ends at this size or after this pause.
_MAX_BLOCK_TOKENS = 50
_MAX_PAUSE_SECONDS = 3
# A cue that starts within this interval of the previous one's end can scroll its last line.
_MAX_SCROLL_GAP_SECONDS = 0.02


class _Cue(NamedTuple):
    start_seconds: float
    end_seconds: float
    text: str


def parse(source: Source, resume: bytes) -> Iterator[Slice]:
    text = read_text(source)
    total = sum(1 for _ in _TIMING.finditer(text))
    if not total:
        raise PkbError(
            Reason.UNREADABLE,
            "subtitles_without_cues",
            t"{source.filename} has no line such as 00:00:01,000 --> 00:00:04,000. "
            t"Name it .txt to have it read as plain text.",
        )
    return build_slices(_iter_steps(text), total, "entries", resume)


def _iter_steps(text: str) -> Iterator[Step]:
    pending: _Cue | None = None
    done = 0
    for done, cue in enumerate(_iter_cues(text), 1):
        if not cue.text:
            continue
        if pending and (
            ends_sentence(pending.text)
            or abs(cue.start_seconds - pending.end_seconds) > _MAX_PAUSE_SECONDS
            or estimate_tokens(pending.text) > _MAX_BLOCK_TOKENS
        ):
            yield _create_block(pending), done
            pending = None
        if pending:
            start_seconds = min(pending.start_seconds, cue.start_seconds)
            end_seconds = max(pending.end_seconds, cue.end_seconds)
            cue = _Cue(start_seconds, end_seconds, f"{pending.text} {cue.text}")
        pending = cue
    if pending:
        yield _create_block(pending), done


def _create_block(cue: _Cue) -> Block:
    locator = locators.create_time_locator(cue.start_seconds, cue.end_seconds)
    return Block(text=cue.text, role="body", locator=locator)


def _iter_cues(text: str) -> Iterator[_Cue]:
    is_webvtt = text.lstrip().startswith("WEBVTT")
    timings = _TIMING.finditer(text)
    timing = next(timings, None)
    previous_lines: list[str] = []
    previous_end = 0.0
    while timing:
        next_timing = next(timings, None)
        payload = text[timing.end() : next_timing.start() if next_timing else None]
        if next_timing:
            payload = _remove_identifier(payload, is_webvtt)
        lines = _render_lines(_COMMENT.sub("", payload) if is_webvtt else payload)
        start, end = _parse_timestamp(timing[1]), _parse_timestamp(timing[2])
        # Automatic captions scroll: each cue repeats the last line of the one before.
        is_scrolled = (
            lines[:1] == previous_lines[-1:]
            and start - previous_end < _MAX_SCROLL_GAP_SECONDS
            and (len(lines) + len(previous_lines) > 2 or end - start < _MAX_SCROLL_GAP_SECONDS)
        )
        yield _Cue(start, max(start, end), " ".join(lines[is_scrolled:]))
        timing, previous_lines, previous_end = next_timing, lines, end


def _remove_identifier(payload: str, is_webvtt: bool) -> str:
    """Return `payload` without its last line, if that is the number or name of the next cue."""
    content, _, last_line = payload.rstrip().rpartition("\n")
    follows_blank_line = "\n" in content and not content.rpartition("\n")[2].strip()
    if is_webvtt:
        # A cue's own text can start with a line that holds one space.
        return content if content.endswith("\n") else payload
    precedes_timing = payload[len(payload.rstrip()) :].count("\n") == 1
    is_number = last_line.strip().isdecimal() and (follows_blank_line or precedes_timing)
    return content if is_number else payload


def _render_lines(payload: str) -> list[str]:
    text = _FORMATTED_TEXT.sub(_render_formatted_text, _VOICE.sub(r"\1: ", payload))
    end_tag_names = find_end_tag_names(text)

    def remove_markup(match: re.Match[str]) -> str:
        # An unclosed tag that is attached to a word is text, as in `Vec<U>`.
        is_unclosed = match["name"] and match["name"].lower() not in end_tag_names
        previous = text[max(0, match.start() - 1) : match.start()]
        return match[0] if is_unclosed and previous.isascii() and previous.isalnum() else ""

    lines = html.unescape(_MARKUP.sub(remove_markup, text)).replace("\\N", "\n").split("\n")
    return [" ".join(words) for line in lines if (words := line.split())]


def _render_formatted_text(match: re.Match[str]) -> str:
    if (tag := match[1].lower()) == "s":
        return mark_struck_text(match[2])
    return format_script(match[2], "superscript" if tag == "sup" else "subscript")


def _parse_timestamp(timestamp: str) -> float:
    parts = reversed(timestamp.replace(",", ".").split(":"))
    return round(sum(float(part) * 60**index for index, part in enumerate(parts)), 3)
