"""Clients of the optional MinerU and vision services."""
