"""The gRPC servicers of ingest, and their request validation."""
