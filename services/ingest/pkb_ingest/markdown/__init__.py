"""Converts parsed blocks to Markdown, and divides it into pages and sections."""
