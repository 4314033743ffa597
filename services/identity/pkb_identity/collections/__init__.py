"""Shared collections: their members, invitations and erasure."""
