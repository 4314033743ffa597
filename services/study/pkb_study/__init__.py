"""Books, tokens, the dictionary, vocabulary and review."""
