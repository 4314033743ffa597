"""Imports packages with Anki's own library, which runs in a child process.

Run with `DIRECTORY PACKAGE...`, this file prints the new collection's cards as JSON.
"""

import json
import subprocess
import sys
from pathlib import Path


def import_packages(directory, *packages):
    """Import each of `packages`, as bytes, and return the cards' rendered HTML and decks."""
    paths = [Path(directory, f"{index}.apkg") for index in range(len(packages))]
    for path, package in zip(paths, packages, strict=True):
        path.write_bytes(package)
    command = [sys.executable, "-P", __file__, directory, *paths]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout.splitlines()[-1])


def main():
    from anki.collection import Collection, ImportAnkiPackageRequest

    directory, *paths = sys.argv[1:]
    collection = Collection(str(Path(directory, "collection.anki2")))
    for path in paths:
        collection.import_anki_package(ImportAnkiPackageRequest(package_path=path))
    cards = []
    for card in map(collection.get_card, sorted(collection.find_cards(""))):
        output = card.render_output()
        cards.append(
            {
                "deck": collection.decks.name(card.did),
                "front": output.question_text,
                "back": output.answer_text,
                "sound_count": len(output.question_av_tags) + len(output.answer_av_tags),
            }
        )
    collection.close()
    print(json.dumps(cards))


if __name__ == "__main__":
    main()
