"""Parsers for Word documents, presentations and spreadsheets."""
