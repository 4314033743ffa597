"""The vector store backends: embedded Qdrant and a Qdrant server."""
