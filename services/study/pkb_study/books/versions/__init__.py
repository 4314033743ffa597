"""Updates a book when its file gets a new version."""
