"""Parsers for plain text, Markdown, reStructuredText, CSV, JSON, notebooks and subtitles."""
