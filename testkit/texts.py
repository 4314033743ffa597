"""Synthetic documents. The same seed gives the same text, and two seeds share no passage."""

import random

_WORDS = """
    harbour lantern meadow granite orchard velvet thunder compass saddle pepper glacier ribbon
    furnace timber marble canyon barley falcon copper willow anchor basket cellar desert engine
    forest garden hammer island jacket kettle ladder market needle ocean pillow quarry river silver
    the of and beside under carries follows warms crosses measures old narrow bright quiet
""".split()  # noqa: SIM905


def generate_prose(seed, paragraphs, words=110):
    """Return Markdown with a heading above each paragraph, so that each becomes one chunk."""
    rng = random.Random(seed)
    return "\n\n".join(
        f"## Part {number}\n\n{' '.join(rng.choices(_WORDS, k=words)).capitalize()}."
        for number in range(1, paragraphs + 1)
    )


def create_note(word):
    """Return a short note that matches the queries `word` and "cupboard"."""
    return f"# Note\n\nThe password of the {word} cupboard is written inside the {word} lid.\n"
