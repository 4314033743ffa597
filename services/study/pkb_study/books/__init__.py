"""Books, their chapters and reading progress."""
