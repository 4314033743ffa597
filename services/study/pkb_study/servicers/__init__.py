"""The gRPC servicers. Each RPC opens a transaction and delegates to a domain function."""
