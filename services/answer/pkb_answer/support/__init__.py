"""The support check, which decides what a generated sentence cites."""
