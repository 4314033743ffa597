"""Passwords, sessions, API tokens and the login rate limit."""
