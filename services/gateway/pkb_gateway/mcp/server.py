"""Serves the tools with the MCP SDK. That is slow to import, so this module is imported lazily."""

import base64
import inspect
from importlib.metadata import version
from typing import Any

import orjson
from mcp import MCPError, types
from mcp.server.context import ServerRequestContext
from mcp.server.lowlevel import Server
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from pydantic import ValidationError
from starlette.requests import Request
from starlette.types import Receive, Scope, Send

from pkb.common.search_limits import AGENT_INSTRUCTIONS
from pkb.document.v1.document_pb2 import PageImage
from pkb.errors import PkbError
from pkb.messages import Message, create_message
from pkb_gateway.http.error_handlers import serialize_error
from pkb_gateway.mcp.tools import TOOLS, abridge_result
from pkb_gateway.schemas.validation_errors import describe_validation_error

Context = ServerRequestContext[Any, Request]

_TOOLS_BY_NAME = {tool.__name__: tool for tool in TOOLS}
_TOOL_DEFINITIONS = [
    types.Tool(
        name=tool.__name__,
        description=inspect.getdoc(tool),
        input_schema=arguments.model_json_schema(),
        annotations=types.ToolAnnotations(read_only_hint=True, open_world_hint=False),
    )
    for tool, arguments in TOOLS.items()
]


async def _list_tools(context: Context, _: object) -> types.ListToolsResult:
    return types.ListToolsResult(tools=_TOOL_DEFINITIONS)


async def _call_tool(context: Context, call: types.CallToolRequestParams) -> types.CallToolResult:
    if call.name not in _TOOLS_BY_NAME:
        tool_names = list(_TOOLS_BY_NAME)
        message = create_message("mcp_tool_unknown", t"The tools are: {tool_names}.")
        raise MCPError(types.INVALID_PARAMS, message.text, serialize_error(message))
    assert context.request is not None
    tool = _TOOLS_BY_NAME[call.name]
    try:
        # Models often send a number as a string.
        arguments = TOOLS[tool].model_validate(call.arguments or {}, strict=False)
        result = await tool(context.request.state.tool_context, arguments)
    except ValidationError as error:
        details = error.errors()[0]
        return _create_error_result(describe_validation_error(details, details["loc"]))
    except PkbError as error:
        return _create_error_result(error.detail)
    if isinstance(result, list):
        return types.CallToolResult(content=[_create_content_block(item) for item in result])
    text = types.TextContent(text=orjson.dumps(abridge_result(result)).decode())
    return types.CallToolResult(content=[text], structured_content=result)


def _create_content_block(item: str | PageImage) -> types.ContentBlock:
    if isinstance(item, str):
        return types.TextContent(text=item)
    return types.ImageContent(data=base64.b64encode(item.data).decode(), mime_type=item.media_type)


def _create_error_result(message: Message) -> types.CallToolResult:
    return types.CallToolResult(
        content=[types.TextContent(text=message.text)],
        structured_content=serialize_error(message),
        is_error=True,
    )


_server = Server(
    "personal-kb",
    version=version("personal-kb"),
    instructions=AGENT_INSTRUCTIONS,
    on_list_tools=_list_tools,
    on_call_tool=_call_tool,
)
_server.middleware.clear()  # The SDK's default middleware only does tracing.


async def handle_request(scope: Scope, receive: Receive, send: Send) -> None:
    """Handle one request, whose `state.tool_context` is set.

    No MCP session outlives the request, so none can outlive a revoked token.
    """
    transport = StreamableHTTPSessionManager(
        _server, stateless=True, json_response=True, json_cancel_on_disconnect=True
    )
    async with transport.run():
        await transport.handle_request(scope, receive, send)
