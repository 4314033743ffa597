"""The HTTP API, MCP and the web app's files. No database access and no business logic."""
