"""Alembic migrations, for the tables of every service."""
