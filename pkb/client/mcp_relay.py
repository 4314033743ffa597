"""MCP over stdio. It forwards each call to the server's `/mcp`, where the tools are defined.

It does not use the MCP SDK, which would add a web server to the client-only wheel.
"""

import json
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from importlib import metadata
from typing import Any

from pkb.client.transport import Connection
from pkb.common.search_limits import AGENT_INSTRUCTIONS
from pkb.errors import PkbError

# The versions that begin with `initialize`, oldest first. A newer client falls back to one.
PROTOCOL_VERSIONS = ("2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25")
_PARSE_ERROR, _INVALID_REQUEST, _METHOD_NOT_FOUND, _INTERNAL_ERROR = -32700, -32600, -32601, -32603
_MAX_CONCURRENT_CALLS = 8


def run_relay(connection: Connection) -> None:
    """Answer the requests on standard input, one JSON-RPC message a line, until it ends."""
    output_lock = threading.Lock()

    def write_response(request_id: object, fields: dict[str, Any]) -> None:
        with output_lock:
            print(json.dumps({"jsonrpc": "2.0", "id": request_id, **fields}), flush=True)

    def respond_to_request(request: dict[str, Any]) -> None:
        write_response(request["id"], _handle_request(connection, request))

    with ThreadPoolExecutor(_MAX_CONCURRENT_CALLS) as pool:
        for line in filter(bytes.strip, sys.stdin.buffer):
            try:
                message = json.loads(line)
            except ValueError:
                write_response(None, _create_error(_PARSE_ERROR, "The line is not JSON."))
                continue
            if not isinstance(message, dict):
                write_response(None, _create_error(_INVALID_REQUEST, "Expected a JSON object."))
            elif "id" in message and "method" in message:  # A notification has no response.
                pool.submit(respond_to_request, message)


def _handle_request(connection: Connection, request: dict[str, Any]) -> dict[str, Any]:
    """Return the response's `result` or `error` field."""
    method, params = request["method"], request.get("params") or {}
    if not isinstance(params, dict):
        return _create_error(_INVALID_REQUEST, "`params` must be a JSON object.")
    if method == "initialize":
        return {"result": _describe_server(params.get("protocolVersion"))}
    if method == "ping":
        return {"result": {}}
    if method not in ("tools/list", "tools/call"):
        return _create_error(_METHOD_NOT_FOUND, "Method not found")
    call = {"name": params.get("name"), "arguments": params.get("arguments") or {}}
    message = {"jsonrpc": "2.0", "id": 1, "method": method}
    try:
        response = connection.call(
            "POST", "/mcp", message | {"params": call if method == "tools/call" else {}}
        )
    except PkbError as error:
        if method == "tools/list":
            return _create_error(_INTERNAL_ERROR, error.message)
        return {"result": {"content": [{"type": "text", "text": error.message}], "isError": True}}
    return {name: response[name] for name in ("result", "error") if name in response}


def _describe_server(requested_version: object) -> dict[str, Any]:
    is_supported = requested_version in PROTOCOL_VERSIONS
    distributions = (
        distribution
        for name in ("personal-kb", "personal-kb-client")
        for distribution in metadata.distributions(name=name)
    )
    return {
        "protocolVersion": requested_version if is_supported else PROTOCOL_VERSIONS[-1],
        "capabilities": {"tools": {"listChanged": False}},
        "serverInfo": {"name": "personal-kb", "version": next(distributions).version},
        "instructions": AGENT_INSTRUCTIONS,
    }


def _create_error(code: int, message: str) -> dict[str, Any]:
    return {"error": {"code": code, "message": message}}
