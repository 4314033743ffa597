"""The HTTP client for one user's collections."""

import copy
import hashlib
import os
import secrets
from collections.abc import Callable, Iterator, Sequence
from typing import BinaryIO, Self, cast
from urllib.parse import quote, urlencode

from urllib3.fields import format_multipart_header_param

from pkb.client.answers import Answer, File, Found, Outline, State, Turn, Uploaded
from pkb.client.collections import CollectionManager, format_collection_route, select_collection
from pkb.client.protocol import (
    CollectionClient,
    Upload,
    list_expected_versions,
    list_replaced_documents,
    to_upload,
)
from pkb.client.transport import Connection
from pkb.common.search_limits import DEFAULT_TOP_K, Role
from pkb.errors import PkbError, Reason

_PERSONAL_PREFIX = "/api/me/knowledge-base"
_READ_BYTES = 1 << 18


class Client(CollectionManager, CollectionClient):
    """Every failed call raises `PkbError`.

    `patience` is the total backoff, in seconds, for a rate limit or an unavailable server.
    """

    def __init__(self, url: str, token: str, *, patience: float = 0) -> None:
        self.connection = Connection(url, token, patience)
        self._prefix = _PERSONAL_PREFIX

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.connection.close()

    def use_collection(self, name: str) -> Self:
        """Return a client for the files of the collection with that name or id.

        It shares this client's connection.
        """
        client = copy.copy(self)
        collection_id = select_collection(self.list_collections(), name)["id"]
        client._prefix = format_collection_route(collection_id, "knowledge-base")
        return client

    def state(self) -> State:
        return cast(State, self.connection.call("GET", self._prefix))

    def search(
        self,
        query: str,
        top_k: int = DEFAULT_TOP_K,
        *,
        file_ids: Sequence[str] | None = None,
        folder: str = "",
        roles: Sequence[Role] = (),
        collection_ids: Sequence[str] | None = None,
    ) -> Found:
        """`file_ids=None` searches every file, and an empty `file_ids` searches none.

        `collection_ids` are searched together, instead of the personal collection.
        """
        request = _build_search_request(query, top_k, file_ids, folder, roles, collection_ids)
        return cast(Found, self.connection.call("POST", f"{self._prefix}/search", request))

    def answer_question(
        self,
        query: str,
        top_k: int = DEFAULT_TOP_K,
        *,
        history: Sequence[Turn] = (),
        file_ids: Sequence[str] | None = None,
        folder: str = "",
        roles: Sequence[Role] = (),
        collection_ids: Sequence[str] | None = None,
    ) -> Answer:
        """`history` holds the earlier turns, oldest first. The other arguments are `search`'s."""
        request = _build_search_request(query, top_k, file_ids, folder, roles, collection_ids)
        request["history"] = list(history)
        route = f"{self._prefix}/answer"
        return cast(Answer, self.connection.call_for_event(route, request, "done"))

    def list_files(self, containing: str = "") -> list[File]:
        """Return the files whose path has `containing` in any letter case, newest first."""
        text = containing.casefold()
        return [file for file in self.state()["files"] if text in file["path"].casefold()]

    def read_document(self, file_id: str, *, pages: str | int = "", section: str = "") -> str:
        """Return a file as Markdown, or only `pages` such as "3-5", or the section with that id."""
        query = urlencode({"pages": pages, "section": section})
        return self._read_bytes(f"{self._get_file_route(file_id)}/markdown?{query}").decode()

    def get_outline(self, file_id: str) -> Outline:
        return cast(
            Outline, self.connection.call("GET", f"{self._get_file_route(file_id)}/outline")
        )

    def view_page(self, file_id: str, page: int = 1) -> bytes:
        """Return a PDF's page, a slide or an image file as a JPEG image."""
        return self._read_bytes(f"{self._get_file_route(file_id)}/pages/{page:d}")

    def upload(
        self,
        files: Sequence[Upload | str | os.PathLike[str]],
        *,
        replace: bool = False,
        on_progress: Callable[[int], None] = lambda sent_bytes: None,
    ) -> Uploaded:
        """Stream `files` as one atomic batch: all are durable on return, none after an error."""
        uploads = [to_upload(file) for file in files]
        replace = replace or bool(list_replaced_documents(uploads))
        boundary = secrets.token_hex(16)
        route = f"{self._prefix}/files?queue=true&replace={str(replace).lower()}"

        def send_batch() -> Uploaded:
            body = _encode_multipart(uploads, boundary, on_progress)
            media_type = f"multipart/form-data; boundary={boundary}"
            return cast(Uploaded, self.connection.send("POST", route, body, media_type))

        return self.connection.call_with_retry(send_batch)

    def download(self, file: File, target: BinaryIO) -> None:
        """Overwrite the seekable `target` with the original of `file`, and verify its SHA-256."""

        def fetch_and_hash() -> str:
            digest = hashlib.sha256()
            target.seek(0)
            target.truncate()
            for data in self.connection.stream(f"{self._get_file_route(file['id'])}/content"):
                digest.update(data)
                target.write(data)
            return digest.hexdigest()

        if self.connection.call_with_retry(fetch_and_hash) != file["sha256"]:
            raise PkbError(
                Reason.UNREADABLE,
                "download_checksum_mismatch",
                t"The download's SHA-256 differs from that of the upload.",
            )

    def move(self, file_id: str, path: str) -> File:
        return cast(
            File, self.connection.call("PATCH", self._get_file_route(file_id), {"path": path})
        )

    def delete(self, file_id: str) -> None:
        self.connection.call("DELETE", self._get_file_route(file_id))

    def retry(self, file_id: str) -> State:
        return cast(State, self.connection.call("POST", f"{self._get_file_route(file_id)}/retry"))

    def rebuild(self) -> State:
        return cast(State, self.connection.call("POST", f"{self._prefix}/rebuild"))

    def _get_file_route(self, file_id: str) -> str:
        return f"{self._prefix}/files/{quote(file_id, safe='')}"

    def _read_bytes(self, route: str) -> bytes:
        return self.connection.call_with_retry(lambda: b"".join(self.connection.stream(route)))


def _build_search_request(
    query: str,
    top_k: int,
    file_ids: Sequence[str] | None,
    folder: str,
    roles: Sequence[Role],
    collection_ids: Sequence[str] | None,
) -> dict[str, object]:
    filters = {"folder": folder, "roles": list(roles)}
    request: dict[str, object] = {"query": query, "top_k": top_k}
    if file_ids is not None:
        request["file_ids"] = list(file_ids)
    if collection_ids is not None:
        request["collection_ids"] = list(collection_ids)
    return request | {name: value for name, value in filters.items() if value}


def _encode_multipart(
    uploads: Sequence[Upload], boundary: str, on_progress: Callable[[int], None]
) -> Iterator[bytes]:
    sent_bytes = 0
    field = f"--{boundary}\r\nContent-Disposition: form-data; name="
    for document_id in list_replaced_documents(uploads):
        yield f'{field}"replaces"\r\n\r\n{document_id}\r\n'.encode()
    for file_id in list_expected_versions(uploads):
        yield f'{field}"expected_versions"\r\n\r\n{file_id}\r\n'.encode()
    for upload in uploads:
        name = format_multipart_header_param("filename", upload.path.rpartition("/")[2])
        headers = f'{field}"paths"\r\n\r\n{upload.path}\r\n{field}"files"; {name}\r\n\r\n'
        yield headers.encode(errors="replace")
        for data in upload.read_chunks(_READ_BYTES):
            yield data
            sent_bytes += len(data)
            on_progress(sent_bytes)
        yield b"\r\n"
    yield f"--{boundary}--\r\n".encode()
