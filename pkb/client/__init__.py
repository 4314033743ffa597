"""The client of the HTTP API. It runs on any operating system, and imports no server module."""

from pkb.client.api import Client
from pkb.client.login import connect
from pkb.client.protocol import Upload

__all__ = ["Client", "Upload", "connect"]
