"""Quoted answers, which need no chat model."""
