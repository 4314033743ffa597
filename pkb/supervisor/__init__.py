"""Starts, monitors and locates the services of one root."""
