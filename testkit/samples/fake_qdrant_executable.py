"""A fake Qdrant executable: it listens, logs each request's API key and exits on SIGTERM."""

import json
import os
import signal
import sys
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path


def install_fake_qdrant(directory):
    """Create the executable in `directory`, where it writes `started.json` and `keys`."""
    executable = directory / "qdrant"
    executable.write_text(f"#!{sys.executable}\n{Path(__file__).read_text()}")
    executable.chmod(0o700)
    return executable


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        with Path(__file__).with_name("keys").open("a") as keys:
            print(self.headers["api-key"], file=keys)
        self.send_error(503)


if __name__ == "__main__":
    signal.signal(signal.SIGTERM, lambda *_: os._exit(0))
    options = {name[8:]: value for name, value in os.environ.items() if name.startswith("QDRANT__")}
    Path(options["STORAGE__STORAGE_PATH"]).mkdir()
    Path(__file__).with_name("started.json").write_text(json.dumps(options | {"pid": os.getpid()}))
    address = (options["SERVICE__HOST"], int(options["SERVICE__HTTP_PORT"]))
    HTTPServer(address, Handler).serve_forever()
