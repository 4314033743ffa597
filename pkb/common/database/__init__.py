"""The SQLite or PostgreSQL engine, the schema version, and shared column types."""
