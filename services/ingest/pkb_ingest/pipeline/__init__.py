"""Parses and embeds an original into stored chunks and vectors."""
