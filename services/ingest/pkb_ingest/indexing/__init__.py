"""Keeps the index consistent with the catalog."""
