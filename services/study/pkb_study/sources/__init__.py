"""The source files of books and sentences, which ingest and retrieval serve."""
