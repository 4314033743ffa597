"""Logins without a password: OpenID Connect, CAS, and devices that a browser approves."""
