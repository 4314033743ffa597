"""Tokenization, pagination and word list parsing. No module here accesses the database."""
