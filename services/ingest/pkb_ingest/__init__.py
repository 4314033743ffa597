"""The ingest service: originals, the catalog, parsers, artifacts, the journal and recovery."""
