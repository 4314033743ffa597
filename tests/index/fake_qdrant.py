"""A fake Qdrant server: the REST routes over qdrant-client's local mode.

It parses requests with the client's models, which are generated from Qdrant's OpenAPI schema, and
enforces the server's rules on API keys, request size, shard keys, replicas, snapshots and a full
disk. Its facets have a limit on their work in place of the server's timeout.
"""

import copy
import json
import math
import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

from pydantic_core import to_json
from qdrant_client import models
from qdrant_client.local.qdrant_local import QdrantLocal

from pkb.common.ids import generate_id
from pkb_index.vector_store.collection import compute_shard_index

MAX_REQUEST_BYTES = 32 << 20
MAX_EXACT_FACET_VALUES = 100
DISK_FULL_ERROR = (
    "Service internal error: No space left on device: WAL buffer size exceeds available disk space"
)
COMPLETED_RESULT = {"operation_id": 0, "status": "completed"}


class HttpStatusError(Exception):
    def __init__(self, status, message="refused"):
        self.status, self.message = status, message


class FakeQdrant:
    def __init__(self, key="key", version="1.19.0", nodes=0):
        self.key, self.version, self.nodes = key, version, nodes
        self.local = QdrantLocal(":memory:")
        # (method, path with its query, body)
        self.requests = []
        # Status codes or results that replace the responses to the next requests.
        self.queued_responses = []
        self.shard_keys = {}
        self.write_consistency_factors = {}
        # By name: the collection's name and a copy of it. They outlive the collection.
        self.snapshots = {}
        self.is_disk_full = False
        # The number of replicas of each shard that accept writes, or None for all.
        self.live_replica_count = None
        self._lock = threading.Lock()
        self._listeners = []
        self.url = self.add_listener().url

    def add_listener(self):
        """Serve the same data at another address, as another node of a cluster does."""
        self._listeners.append(listener := _Listener(self))
        return listener

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for listener in self._listeners:
            listener.stop()

    def list_collections(self):
        return sorted(self.local.collections)

    def drop_collections(self):
        with self._lock:
            self.local.collections.clear()

    def find_request_bodies(self, method, pattern):
        return [json.loads(b) for m, p, b in self.requests if m == method and re.search(pattern, p)]

    def handle_request(self, method, path, key, body):
        with self._lock:
            self.requests.append((method, path, body))
            try:
                route = urlsplit(path).path.strip("/").split("/")
                if route == [""]:
                    return 200, to_json({"title": "qdrant", "version": self.version})
                if key != self.key:
                    raise HttpStatusError(401)
                if len(body) > MAX_REQUEST_BYTES:
                    raise HttpStatusError(400)
                if not self.queued_responses:
                    result = self._route_request(method, route, body)
                elif isinstance(result := self.queued_responses.pop(0), int):
                    raise HttpStatusError(result)
            except HttpStatusError as error:
                return error.status, to_json({"status": {"error": error.message}})
            if isinstance(result, bytes):
                return 200, result
            return 200, to_json({"result": result, "status": "ok", "time": 0})

    def _route_request(self, method, route, body):
        match method, route:
            case "GET", ["cluster"]:
                return self._get_cluster_status()
            case "GET", ["collections"]:
                return self.local.get_collections()
            case "PUT", ["collections", name]:
                return self._create_collection(
                    name, models.CreateCollection.model_validate_json(body)
                )
            case "DELETE", ["collections", name]:
                return self.local.delete_collection(name)
            case "POST", ["collections", name, "snapshots", "upload"]:
                _, points = self.snapshots[re.search(rb"<(\w+\.snapshot)>", body)[1].decode()]
                self.local.collections[name] = copy.deepcopy(points)
                self.snapshots[f"{generate_id()}.snapshot"] = name, points  # It keeps the upload.
                return True
            case _, ["collections", name, *_] if name not in self.local.collections:
                raise HttpStatusError(404)
            case _, ["collections", name, "snapshots", *rest]:
                return self._handle_snapshots(method, name, *rest)
            case "POST" | "PUT", ["collections", name, "points", *rest]:
                return self._handle_points(name, "/".join(rest), body)
            case _, ["collections", name, *rest]:
                return self._handle_collection(method, name, "/".join(rest), body)
        raise HttpStatusError(404)

    def _get_cluster_status(self):
        if not self.nodes:
            return {"status": "disabled"}
        return {
            "status": "enabled",
            "peer_id": 1,
            "peers": {str(n): {"uri": f"http://node{n}:6335/"} for n in range(1, self.nodes + 1)},
            "raft_info": {"term": 1, "commit": 1, "pending_operations": 0, "is_voter": True},
            "consensus_thread_status": {"consensus_thread_status": "stopped"},
            "message_send_failures": {},
        }

    def _create_collection(self, name, request):
        if name in self.local.collections:
            raise HttpStatusError(409)
        if request.sharding_method == models.ShardingMethod.CUSTOM:
            self.shard_keys[name] = {}
        self.write_consistency_factors[name] = request.write_consistency_factor or 1
        return self.local.create_collection(
            name, request.vectors, sparse_vectors_config=request.sparse_vectors
        )

    def _handle_collection(self, method, name, route, body):
        match method, route:
            case "GET", "":
                return self.local.get_collection(name)
            case "PUT", "index":
                index = models.CreateFieldIndex.model_validate_json(body)
                self.local.collections[name].create_payload_index(
                    index.field_name, index.field_schema
                )
                return COMPLETED_RESULT
            case "GET", "shards":
                return {"shard_keys": [{"key": key} for key in self.shard_keys[name]]}
            case "PUT", "shards":
                shard = models.CreateShardingKey.model_validate_json(body)
                self.shard_keys[name][shard.shard_key] = shard.placement
                return True
            case "POST", "facet":
                return self._compute_facet(name, models.FacetRequest.model_validate_json(body))
        raise HttpStatusError(404)

    def _compute_facet(self, name, request):
        response = self.local.facet(name, request.key, request.filter, request.limit)
        if request.shard_key:
            keys = list(self.shard_keys[name])
            response.hits = [
                hit
                for hit in response.hits
                if keys[compute_shard_index(json.loads(hit.value)[0], len(keys))]
                == request.shard_key
            ]
        if not request.exact:
            for hit in response.hits:
                hit.count += 1  # A point can be in two segments, and is then counted in both.
        elif len(response.hits) > MAX_EXACT_FACET_VALUES:
            raise HttpStatusError(408, "Timeout: Operation 'facet' timed out after 60s")
        return response

    def _handle_points(self, name, route, body):
        if route == "count":
            return self.local.count(name, models.CountRequest.model_validate_json(body).filter)
        if route == "query/batch":
            searches = models.QueryRequestBatch.model_validate_json(body).searches
            return self.local.query_batch_points(name, searches)
        request_types = {"": models.PointsList, "payload": models.SetPayload}
        change = request_types.get(route, models.FilterSelector).model_validate_json(body)
        if change.shard_key not in self.shard_keys.get(name, [None]):
            raise HttpStatusError(400)
        if self.is_disk_full:
            raise HttpStatusError(500, DISK_FULL_ERROR)
        if (self.live_replica_count or math.inf) < self.write_consistency_factors.get(name, 1):
            raise HttpStatusError(500, "Service internal error: Tonic status error")
        if route == "delete":
            return self.local.delete(name, change.filter)
        if route == "payload":
            return self.local.set_payload(name, change.payload, change.filter)
        return self.local.upsert(name, change.points)

    def _handle_snapshots(self, method, name, snapshot=None):
        if method == "POST":
            snapshot = f"{generate_id()}.snapshot"
            self.snapshots[snapshot] = name, copy.deepcopy(self.local.collections[name])
            return {"name": snapshot, "size": 1}
        snapshot_names = [
            snapshot_name
            for snapshot_name, (collection, _) in self.snapshots.items()
            if collection == name
        ]
        if snapshot is None:
            return [{"name": snapshot_name, "size": 1} for snapshot_name in snapshot_names]
        if snapshot not in snapshot_names:
            raise HttpStatusError(404)
        if method == "DELETE":
            return bool(self.snapshots.pop(snapshot))
        return f"<{snapshot}>".encode()


class _Listener(ThreadingHTTPServer):
    def __init__(self, fake_qdrant):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.fake_qdrant, self.url = fake_qdrant, f"http://127.0.0.1:{self.server_port}"
        threading.Thread(target=self.serve_forever, args=[0.02], daemon=True).start()

    def stop(self):
        """Refuse connections, like a killed node. `shutdown` alone acts like a broken link."""
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def serve_request(self):
        body = self.rfile.read(int(self.headers.get("content-length", 0)))
        key = self.headers.get("api-key")
        status, response_body = self.server.fake_qdrant.handle_request(
            self.command, self.path, key, body
        )
        self.send_response(status)
        self.send_header("content-length", str(len(response_body)))
        self.end_headers()
        self.wfile.write(response_body)

    do_GET = do_PUT = do_POST = do_DELETE = serve_request

    def log_message(self, *_):
        pass
