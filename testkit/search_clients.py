"""Test clients for the gRPC and MCP interfaces, built on their standard libraries."""

import asyncio
import contextlib

import grpc
import httpx2
from google.protobuf.json_format import MessageToDict
from mcp import Client
from mcp.client.streamable_http import streamable_http_client

from pkb.retrieval.v1.retrieval_pb2 import RetrieveRequest
from pkb.retrieval.v1.retrieval_pb2_grpc import RetrievalServiceStub


def open_channel(server):
    return grpc.insecure_channel(server.get_address("retrieval"), [("grpc.enable_http_proxy", 0)])


def create_auth_headers(token):
    return [("authorization", f"Bearer {token}")] if token else []


def search_over_grpc(
    server, token, query, method="RetrievePersonalKnowledge", timeout=60, **options
):
    with open_channel(server) as channel:
        call = getattr(RetrievalServiceStub(channel), method)
        response = call(
            RetrieveRequest(query=query, **options), timeout, create_auth_headers(token)
        )
    return MessageToDict(
        response, always_print_fields_with_no_presence=True, preserving_proto_field_name=True
    )


@contextlib.asynccontextmanager
async def open_mcp_client(server, token, **options):
    async with (
        httpx2.AsyncClient(
            headers=create_auth_headers(token), timeout=120, trust_env=False, verify=False
        ) as http,
        Client(streamable_http_client(f"{server.url}/mcp", http_client=http), **options) as client,
    ):
        yield client


def call_tool(server, token, name, **arguments):
    async def call():
        async with open_mcp_client(server, token) as client:
            return await client.call_tool(name, arguments)

    return asyncio.run(call())


def get_tool_result(server, token, name, **arguments):
    response = call_tool(server, token, name, **arguments)
    assert not response.is_error, response.content
    return response.structured_content
