"""The answer service: sentences that answer a question, each with its citations."""
