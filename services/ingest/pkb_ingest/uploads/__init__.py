"""Turns an upload stream into durable originals and their catalog rows."""
