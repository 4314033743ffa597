"""Parses LaTeX source."""
