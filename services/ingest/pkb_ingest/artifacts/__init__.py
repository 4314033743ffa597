"""Artifacts: data derived from an original. Chunks, vectors and checkpoints are checksummed."""
