"""Highlights and cards from passages."""
