"""The `pkb` command. Each command imports its dependencies lazily, to keep startup fast."""
