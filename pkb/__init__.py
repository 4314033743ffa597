"""What all services share, the client, and the command line."""
