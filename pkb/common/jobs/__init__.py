"""Durable jobs: rows in a service's own table, run in small, fairly scheduled steps."""
