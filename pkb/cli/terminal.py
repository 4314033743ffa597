"""Terminal input and output. Control sequences in users' text are neutralized."""

import json
import re
import sys

import click

from pkb.errors import PkbError, Reason

# Control characters except tab and line feed, bidirectional formatting, and lone surrogates.
_UNSAFE_CHARACTERS = re.compile(
    r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]"
)


def sanitize_text(text: str) -> str:
    return _UNSAFE_CHARACTERS.sub("\ufffd", text.replace("\r\n", "\n"))


def sanitize_line(text: str) -> str:
    return sanitize_text(text).replace("\n", "\ufffd")


def print_line(line: str) -> None:
    """Print `line`, replacing unsafe characters and those that stdout's encoding lacks."""
    encoding = sys.stdout.encoding
    print(sanitize_line(line).encode(encoding, "replace").decode(encoding), flush=True)


def print_json(content: object) -> None:
    text = json.dumps(content, ensure_ascii=not sys.stdout.encoding.lower().startswith("utf"))
    print(_UNSAFE_CHARACTERS.sub(lambda match: f"\\u{ord(match[0]):04x}", text))


def confirm_or_abort(question: str) -> None:
    try:
        click.confirm(question, abort=True)
    except click.Abort:
        print()
        raise PkbError(
            Reason.CONFLICT,
            "confirmation_declined",
            t"Nothing was changed. `--yes` skips the question.",
        ) from None


def format_count(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def format_bytes(size: int) -> str:
    """Format `size` as the web app does: in binary units, with at most one decimal."""
    units = ("B", "KiB", "MiB", "GiB", "TiB")
    power = min(max(size.bit_length() - 1, 0) // 10, len(units) - 1)
    # Ties round up, as in `Intl.NumberFormat`.
    tenths = int(10 * size / 1024**power + 0.5)
    return f"{tenths / 10:,g} {units[power]}"


def install_sigterm_handler() -> None:
    """Handle SIGTERM, which Slurm and systemd send, like Ctrl-C, so that cleanup code runs."""
    import signal

    signal.signal(signal.SIGTERM, signal.default_int_handler)
