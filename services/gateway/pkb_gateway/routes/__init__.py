"""Each route converts a request to an RPC. The services implement the business logic."""
