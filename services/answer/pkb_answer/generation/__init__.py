"""Generated answers, which a chat model writes."""
