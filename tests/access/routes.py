"""Who may call each HTTP route. test_matrix.py fails for a route that is not listed here.

A `{name}` in a path, a body or a query is replaced by that item of test_matrix.py's `resources`.
Routes are called in the order of this file, so one that deletes a resource comes after its readers.
"""

import enum
from dataclasses import dataclass, field


class Access(enum.Enum):
    # Needs no bearer token, though it may need a ticket or a code.
    PUBLIC = enum.auto()
    # Acts on the caller's own data, and takes no resource id.
    USER = enum.auto()
    ADMIN = enum.auto()
    # Takes the id of a user's own resource, such as a book. Everybody else gets 404.
    PRIVATE = enum.auto()
    # For every member of the collection, for its editors and owner, and for its owner.
    READ = enum.auto()
    WRITE = enum.auto()
    MANAGE = enum.auto()


@dataclass
class Route:
    method: str
    path: str
    access: Access
    # Arguments of `httpx.Client.request` that make the request valid.
    options: dict = field(default_factory=dict)
    # The status that an authorized caller gets, if it is not a success.
    status: int | None = None


def create_routes(access, prefix, *entries):
    """Each entry is "METHOD /path", or a tuple of that and the further fields of `Route`."""
    routes = []
    for entry in entries:
        line, *fields = (entry,) if isinstance(entry, str) else entry
        method, _, path = line.partition(" ")
        routes.append(Route(method, prefix + path, access, *fields))
    return routes


def create_card_body(quote, file_id):
    source = {"fileId": file_id, "quote": quote}
    return {"requestId": f"{quote}-{file_id}", "kind": "highlight", "text": quote, "source": source}


COLLECTION = "/api/collections/{collection_id}"
# The same routes under `/api/me/knowledge-base` are derived from these.
KNOWLEDGE_BASE = f"{COLLECTION}/knowledge-base"
_SEARCH = {"json": {"query": "Where does the heron hide?"}}
_TITLE = {"json": {"title": "A title"}}
_WORD = {"params": {"word": "heron"}}

ROUTES = [
    *create_routes(
        Access.PUBLIC,
        "",
        *("GET /", "GET /app", "GET /app/", "GET /admin", "GET /admin/", "GET /assets/{name}"),
        *("GET /healthz", "GET /readyz", "GET /openapi.json", "POST /api/auth/login"),
        *("GET /client", "GET /client/{filename}", "GET /sso/callback"),
    ),
    *create_routes(
        Access.PUBLIC,
        "/api/v1",
        *("POST /login", "GET /setup", "POST /setup"),
        *("POST /activation", "POST /activation/preview", "GET /me/export"),
        *("GET /sso", "POST /sso/start", "POST /sso/finish", "POST /device-logins/token"),
    ),
    *create_routes(
        Access.USER,
        "",
        *("POST /api/auth/logout", "GET /mcp", "POST /mcp", "DELETE /mcp"),
        *("GET /api/collections", "POST /api/collections", "POST /api/collections/join"),
    ),
    *create_routes(
        Access.USER,
        "/api/v1",
        *("POST /logout", "GET /me", "GET /me/profile", "POST /me/password", "GET /space"),
        *("POST /device-logins", "POST /me/export/ticket"),
        *("GET /tokens", "POST /tokens", "GET /books", "POST /books", "GET /terms"),
        *("POST /vocabulary/import", "POST /vocabulary/import/preview", "GET /vocabulary/imports"),
        *("GET /vocabulary/export.csv", "GET /vocabulary/export.apkg"),
        *("GET /vocabulary/commonest", "PUT /vocabulary/commonest"),
        ("GET /dictionary", _WORD),
        ("GET /sentences", _WORD),
        *("GET /reviews/due", "GET /progress", "POST /explanations"),
        *("GET /cards", "GET /card-scopes", "GET /cards/export.csv", "GET /cards/export.apkg"),
    ),
    *create_routes(Access.ADMIN, "", "GET /metrics"),
    *create_routes(
        Access.ADMIN,
        "/api/v1",
        *("GET /overview", "GET /audit/logins", "GET /audit/operations", "GET /accounts"),
        ("POST /accounts", {"json": {"username": "a", "password": "correct horse battery"}}),
        ("PATCH /accounts/{account_id}", {"json": {"disabled": True}}),
        *("DELETE /accounts/{account_id}", "GET /accounts/{account_id}/collections"),
        "POST /roster/preview",
        ("POST /roster", {"json": {"members": [{"username": "a"}]}}),
        ("POST /activation-links", {"json": {"accountIds": ["{account_id}"]}}),
        *("GET /dictionaries", "POST /dictionaries", "POST /dictionaries/preview"),
        *("POST /dictionaries/{dictionary_id}/undo", "DELETE /dictionaries/{dictionary_id}"),
    ),
    *create_routes(
        Access.PRIVATE,
        "/api/v1",
        *("GET /spaces/{space_id}", "GET /books/{book_id}", "GET /jobs/{job_id}"),
        *("GET /chapters/{chapter_id}", "GET /chapters/{chapter_id}/tokens"),
        "GET /chapters/{chapter_id}/page",
        ("PUT /chapters/{chapter_id}/position", {"json": {"offset": 0}}),
        ("POST /chapters/{chapter_id}/pages/{number}/finish", {"json": {}}),
        ("PATCH /chapters/{chapter_id}", _TITLE),
        ("PATCH /books/{book_id}", _TITLE),
        (
            "POST /books/{book_id}/chapters",
            {"json": {"requestId": "r", "title": "a", "text": "A"}},
            409,
        ),
        ("POST /jobs/{job_id}/retry", {}, 409),
        ("POST /reviews", {"json": {"requestId": "r", "termId": "{term_id}", "grade": 3}}),
        ("PATCH /terms/{term_id}", {"json": {"meaning": "a bird"}}),
        *("DELETE /terms/{term_id}", "POST /terms/{term_id}/restore"),
        "POST /vocabulary/imports/{import_id}/undo",
        "GET /cards/{card_id}",
        ("PUT /cards/{card_id}", {"json": {"kind": "highlight"}}),
        "DELETE /cards/{card_id}",
        *("DELETE /chapters/{chapter_id}", "DELETE /books/{book_id}", "DELETE /tokens/{token_id}"),
    ),
    *create_routes(
        Access.READ,
        "/api/v1",
        ("POST /cards", {"json": create_card_body("heron", "{file_id}")}),
        # The shared server has no chat model.
        ("POST /card-drafts", {"json": {"fileId": "{file_id}", "page": 1}}, 409),
        ("POST /file-books", {"json": {"fileId": "{file_id}"}}),
        (
            "POST /terms",
            {"json": {"text": "hide", "source": {"fileId": "{file_id}", "sentence": "It hides."}}},
        ),
    ),
    *create_routes(
        Access.READ,
        KNOWLEDGE_BASE,
        "GET",
        ("POST /search", _SEARCH),
        ("POST /answer", _SEARCH),
        *("GET /answer", "GET /files/{file_id}", "POST /files/{file_id}/ticket"),
        *("GET /files/{file_id}/content", "HEAD /files/{file_id}/content"),
        *("GET /files/{file_id}/download", "HEAD /files/{file_id}/download"),
        *("GET /files/{file_id}/preview", "GET /files/{file_id}/pages/{page}"),
        *("GET /files/{file_id}/markdown", "GET /files/{file_id}/outline"),
        *("GET /files/{file_id}/passages", "GET /files/{file_id}/pages/{page}/text"),
    ),
    *create_routes(
        Access.READ,
        COLLECTION,
        *("GET", "GET /word-lists", "GET /word-lists/{list_id}"),
        "POST /word-lists/{list_id}/import",
    ),
    *create_routes(
        Access.WRITE,
        KNOWLEDGE_BASE,
        ("POST /files", {"files": {"files": ("new.txt", "New.")}, "params": {"queue": "true"}}),
        ("PATCH /files/{file_id}", {"json": {"path": "birds/heron.pdf"}}),
        ("POST /files/{file_id}/retry", {}, 409),
        "POST /rebuild",
        "DELETE /files/{file_id}",
    ),
    *create_routes(
        Access.MANAGE,
        COLLECTION,
        ("PATCH", {"json": {"name": "Renamed"}}),
        *("GET /members", "GET /invitations"),
        ("POST /invitations", {"json": {"role": "reader"}}),
        "DELETE /invitations/{invitation_id}",
        ("POST /word-lists", {"params": {"name": "a"}, "content": "otter"}),
        "DELETE /word-lists/{list_id}",
        ("PATCH /members/{user_id}", {"json": {"role": "editor"}}),
        *("DELETE /members/{user_id}", "DELETE"),
    ),
]
