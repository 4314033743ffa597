"""Groups parsed blocks into chunks."""
