"""Rewrites content that the Office libraries would drop or garble into a form that they parse."""
