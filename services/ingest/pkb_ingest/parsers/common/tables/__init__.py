"""Converts cells to lines of text with a header, for worksheets, CSV files and documents."""
