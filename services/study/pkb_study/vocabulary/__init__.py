"""A learner's saved terms, and their import and export."""
