"""Permission checks for account changes, and their audit records."""
