"""Draft cards, meanings and translations from the chat model."""
