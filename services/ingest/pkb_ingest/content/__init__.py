"""Serves the content of stored files: passages, previews and page images."""
