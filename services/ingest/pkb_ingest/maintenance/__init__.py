"""Snapshots, erasure, garbage collection, rollback handling and the consistency check."""
