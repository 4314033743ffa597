"""Spaced repetition and activity statistics."""
