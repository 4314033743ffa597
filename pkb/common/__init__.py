"""Code that the services share: settings, logging, RPC, jobs, database and file system access."""
