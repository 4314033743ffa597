"""HTTP infrastructure: authentication, concurrency limits, streaming and error handling."""
