"""Parses EPUB books."""
