"""Search over HTTP. Retrieval authorizes the caller, which saves the gateway an RPC."""

import orjson
from fastapi import Request, Response

from pkb.common.rpc.protocol import create_auth_metadata
from pkb_gateway.backends import Retrieval
from pkb_gateway.http.authentication import Token
from pkb_gateway.http.authorization import list_path_collection_ids
from pkb_gateway.http.base_url import get_base_url
from pkb_gateway.http.routers import create_knowledge_base_router
from pkb_gateway.schemas.search import SearchQuery, SearchResult, serialize_search_result

router = create_knowledge_base_router()


@router.post("/search", response_model=SearchResult)
async def search(
    request: Request, token: Token, query: SearchQuery, retrieval: Retrieval
) -> Response:
    """The passages of the collections that best answer a query."""
    response = await retrieval.RetrievePersonalKnowledge(
        query.to_request(list_path_collection_ids(request)), metadata=create_auth_metadata(token)
    )
    result = serialize_search_result(response, get_base_url(request))
    return Response(orjson.dumps(result), media_type="application/json")
