"""Parses source code."""
