"""Built-in and imported dictionaries, which all users share."""
