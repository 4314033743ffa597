"""Exports an embedding model to OpenVINO, and quantizes it."""
