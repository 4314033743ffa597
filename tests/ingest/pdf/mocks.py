"""Local mocks of a MinerU 4.5 server and an OpenAI-compatible vision endpoint."""

import base64
import io
import json
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

import pypdfium2 as pdfium
from PIL import Image


class MockServer:
    """An HTTP server that closes each connection without a response while `is_down` is set."""

    def __init__(self):
        self.is_down, self.response_headers = False, {}
        mock = self

        class Handler(BaseHTTPRequestHandler):
            def handle_request(self):
                body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
                if mock.is_down:
                    return
                url = urlsplit(self.path)
                route = self.command, *url.path.strip("/").split("/")
                status, response = mock.respond(
                    route, dict(parse_qsl(url.query)), self.headers, body
                )
                self.send_response(status)
                for name, value in mock.response_headers.items():
                    self.send_header(name, value)
                self.end_headers()
                is_binary = isinstance(response, bytes)
                self.wfile.write(response if is_binary else json.dumps(response).encode())

            do_GET = do_POST = do_PUT = do_DELETE = handle_request
            do_HEAD = do_OPTIONS = do_PROPFIND = handle_request

            def log_message(self, *_):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self._server.server_port}"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()


def create_node(kind, content, **fields):
    """Return a middle JSON block. A table or figure body holds a string; others hold spans."""
    is_spans = isinstance(content, str) and not kind.endswith("_body")
    spans = [{"type": "text", "content": content}] if is_spans else content
    return {"type": kind, "content": spans, **fields}


class MockMineru(MockServer):
    """Responds with `pages` (a node list per page) if set, or else with the PDF's text layer."""

    def __init__(self):
        super().__init__()
        self.pages, self.error, self.is_busy, self.version = None, None, False, "4.5.8"
        self.extensions, self.pagination_plan = {}, None
        # Each task's manifest entry, with "content" once it is uploaded. Its file has the same id.
        self.tasks, self.received = {}, []

    def respond(self, route, query, headers, body):
        match route:
            case "GET", "v1", "health" if not self.version.startswith("3"):
                return 200, {"status": "ok", "version": self.version}
            case "GET", "health" if self.version.startswith("3"):
                return 200, {"status": "healthy", "version": self.version}
            case "POST", "v1", "tasks":
                return self._create_task(query, headers, body)
            case "PUT", "v1", "tasks", task_id, "uploads", file_id if file_id in self.tasks:
                task = self.tasks[task_id]
                if len(body) != task["bytes"]:
                    return 400, {"error": {"code": "upload_size_mismatch"}}
                task["content"] = body
                self.received.append((task["file_name"], body))
                return 200, {"task_id": task_id, "file_id": file_id, "status": "pending"}
            case "GET", "v1", "tasks", task_id if task_id in self.tasks:
                return 200, self._describe_task(task_id)
            case "POST", "v1", "tasks", task_id, "cancel" if self.tasks.pop(task_id, None):
                return 200, {"task_id": task_id, "status": "canceled"}
            case "GET", "v1", "files", file_id, "content" if file_id in self.tasks:
                return 200, self._build_archive(self.tasks[file_id]["content"])
        return 404, {"error": {"code": "task_not_found"}}

    def _create_task(self, query, headers, body):
        if headers["Content-Type"] != "application/json":
            return 415, {"error": {"code": "invalid_request"}}
        [entry] = json.loads(body)["files"]
        if query or entry.keys() != {"file_name", "bytes"}:
            return 400, {"error": {"code": "invalid_request"}}
        self.tasks[task_id := f"job_{len(self.received)}"] = entry
        return 202, self._describe_task(task_id)

    def _describe_task(self, task_id):
        file = {"file_id": task_id, "file_name": self.tasks[task_id]["file_name"]}
        if "content" not in self.tasks[task_id]:
            upload = {"url": f"{self.url}/v1/tasks/{task_id}/uploads/{task_id}", "headers": {}}
            file |= {"status": "waiting-file", "upload": upload}
        elif self.is_busy:
            file["status"] = "running"
        elif self.error:
            error = {"code": self.error, "message": "No such file: /srv/mineru/blob"}
            file |= {"status": "failed", "error": error}
        else:
            file |= {"status": "completed", "result_url": f"{self.url}/v1/files/{task_id}/content"}
        return {"task_id": task_id, "status": file["status"], "files": [file]}

    def _build_archive(self, content):
        pages = enumerate(self.pages or self._extract_pages(content))
        document = {
            "pages": [{"page_idx": index, "blocks": blocks} for index, blocks in pages],
            "extensions": self.extensions,
        }
        with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
            archive.writestr("middle_json.json", json.dumps(document))
            if self.pagination_plan:
                archive.writestr("pagination/plan.json", json.dumps(self.pagination_plan))
        return buffer.getvalue()

    def _extract_pages(self, body):
        if not body.startswith(b"%PDF"):
            return [[]]
        with pdfium.PdfDocument(body) as document:
            texts = [page.get_textpage().get_text_range() for page in document]
        return [[create_node("text", text, bbox=[0.1, 0.2, 0.8, 0.3])] for text in texts]


class MockVision(MockServer):
    CAPTION = "A red kite soars over a green valley."

    def __init__(self):
        super().__init__()
        self.requests = []
        # The statuses of the next responses, before it responds with a caption.
        self.error_statuses, self.finish_reason = [], "stop"
        self.options = {
            "vision_enabled": True,
            "vision_url": f"{self.url}/v1",
            "vision_model": "eye",
        }

    def respond(self, route, query, headers, body):
        request = json.loads(body)
        if route != ("POST", "v1", "chat", "completions") or request["model"] != "eye":
            return 404, {"error": {"message": "No such model."}}
        if self.error_statuses:
            return self.error_statuses.pop(0), {"error": {"message": "Not now."}}
        prompt, image = request["messages"][0]["content"]
        data = base64.b64decode(image["image_url"]["url"].removeprefix("data:image/jpeg;base64,"))
        self.requests.append(
            (prompt["text"], Image.open(io.BytesIO(data)), headers["Authorization"])
        )
        content = f"<think>It has wings.</think>\n{self.CAPTION}"
        message = {"role": "assistant", "content": content}
        return 200, {"choices": [{"message": message, "finish_reason": self.finish_reason}]}


class RequestRecorder(MockServer):
    """Records the route of every request, and responds with 404."""

    def __init__(self):
        super().__init__()
        self.routes = []

    def respond(self, route, query, headers, body):
        self.routes.append(route)
        return 404, {}
