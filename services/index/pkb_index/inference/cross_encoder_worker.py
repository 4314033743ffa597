"""The subprocess that runs a cross-encoder. See `CrossEncoder` for the other end.

Its arguments are the model, its niceness, and the file descriptor of the connection.
"""

import os
import sys
from multiprocessing.connection import Connection

from pkb.common.settings import load_settings
from pkb.common.subprocesses import exit_with_parent
from pkb.errors import PkbError
from pkb_index.inference.runtime import load_scorer
from pkb_index.memory import release_freed_memory


def main(model: str, niceness: int, connection: Connection) -> None:
    os.nice(niceness)
    try:
        scorer = load_scorer(model, load_settings())
    except PkbError as error:
        connection.send(error.message)
        return
    release_freed_memory()
    connection.send(None)
    while True:
        connection.send(scorer.score_pairs(connection.recv()))


if __name__ == "__main__":
    exit_with_parent()
    try:
        main(sys.argv[1], int(sys.argv[2]), Connection(int(sys.argv[3])))
    except EOFError, ConnectionError:  # The parent has exited.
        sys.exit(1)
