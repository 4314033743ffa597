"""User accounts: storage, name validation and purging."""
