"""Timestamps are stored as Unix time in seconds, and displayed as ISO 8601 in UTC."""

import time

SECONDS_PER_DAY = 86_400


def format_timestamp(seconds: float) -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(seconds))
