"""The main loop of a parser process, which isolates parser libraries and runs one call at a time.

A call is a pickled `(function, source, arguments)`. The response is its result or a `PkbError`.
"""

import importlib
import logging
import os
import signal
import sys
from multiprocessing.connection import Connection
from typing import Any

from pkb.common.logging import configure_logging
from pkb.common.subprocesses import exit_with_parent
from pkb.document.v1.document_pb2 import PageText
from pkb.errors import PkbError, Reason, to_pkb_error
from pkb.passage.v1.passage_pb2 import Locator
from pkb_ingest.artifacts.storage_errors import find_storage_error
from pkb_ingest.parsers.common.source import Source

log = logging.getLogger("pkb_ingest.parser")


def render(source: Source, function_name: str, *arguments: Any) -> Any:
    """Call a function of `rendering`, which only a parser process may import."""
    from pkb_ingest.content import rendering

    return getattr(rendering, function_name)(source, *arguments)


def locate_pdf_quote(
    source: Source, region: Locator, preceding_text: str, quote: str
) -> list[Locator]:
    """Call `quote_boxes.locate_quote`, which only a parser process may import."""
    from pkb_ingest.parsers.pdf.quote_boxes import locate_quote

    return locate_quote(source, region, preceding_text, quote)


def read_sheets(source: Source, data: bytes) -> bytes:
    """Call `sheet_reader.read_sheets`, which only a parser process may import."""
    from pkb_ingest.parsers import sheet_reader

    return sheet_reader.read_sheets(source, data)


def read_pdf_page_text(source: Source, page_number: int) -> PageText:
    """Call `page_text.read_page_text`, which only a parser process may import."""
    from pkb_ingest.parsers.pdf.page_text import read_page_text

    return read_page_text(source, page_number)


def serve_calls(connection: Connection) -> None:
    while True:
        function, source, arguments = connection.recv()
        try:
            response = function(source, *arguments)
        except PkbError as error:
            response = find_storage_error(error) or error
        except Exception as exception:
            response = find_storage_error(exception) or to_pkb_error(exception)
            if response.reason == Reason.INTERNAL:
                log.exception("parser failed", extra={"format": source.format})
                response = PkbError(
                    Reason.UNREADABLE,
                    "file_parse_failed",
                    t"{source.filename} could not be read. It may be damaged.",
                )
        connection.send(response)


def main() -> None:
    exit_with_parent()
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    descriptor, niceness = map(int, sys.argv[1:])
    os.nice(niceness)
    configure_logging("ingest", "WARNING")
    # Native libraries print warnings about a document's content, so only the log keeps stderr.
    handler = logging.getLogger().handlers[0]
    assert isinstance(handler, logging.StreamHandler)
    handler.setStream(os.fdopen(os.dup(2), "w"))
    devnull = os.open(os.devnull, os.O_WRONLY)
    os.dup2(devnull, 1)
    os.dup2(devnull, 2)
    # Preloaded, so that a process that was started in advance begins to parse at once.
    importlib.import_module("pkb_ingest.pipeline.parse_steps")
    try:
        serve_calls(Connection(descriptor))
    except EOFError:
        os._exit(0)


if __name__ == "__main__":
    main()
