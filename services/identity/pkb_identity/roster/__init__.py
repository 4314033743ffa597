"""Rosters: the parsing of class lists, their import, and activation links."""
