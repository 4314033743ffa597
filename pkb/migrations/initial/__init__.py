"""The tables of the first revision, a module for each service."""
