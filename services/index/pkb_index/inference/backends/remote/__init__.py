"""Remote inference, on an OpenAI-compatible server."""
