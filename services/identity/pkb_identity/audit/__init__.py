"""The audit log and its retention."""
