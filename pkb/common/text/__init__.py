"""Text decoding, normalization and language rules."""
