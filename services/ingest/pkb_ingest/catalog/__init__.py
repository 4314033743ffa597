"""The source of truth for collections and files. Functions run in the caller's transaction `db`."""
