"""uvicorn's HTTP protocol, with an idle timeout, a header size limit and JSON error bodies."""

import asyncio
from typing import Any

from uvicorn.protocols.http.httptools_impl import STATUS_LINE, HttpToolsProtocol

from pkb.messages import Message, create_message
from pkb_gateway.http.error_handlers import create_error_response

MAX_HEADER_BYTES = 128 << 10
_CHECKS_PER_TIMEOUT = 8


class IdleTimeoutProtocol(HttpToolsProtocol):
    """Aborts a connection whose client has stalled a request or a response for `idle_timeout` s.

    Time spent waiting for the server does not count.
    """

    def __init__(self, *args: Any, idle_timeout: float, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self._check_interval = idle_timeout / _CHECKS_PER_TIMEOUT
        self._idle_check_count = 0
        self._write_buffer_size = 0
        self._header_bytes = 0
        self._is_reading_body = False
        self.url = b""

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._timer = self.loop.call_later(self._check_interval, self._check_idle)

    def connection_lost(self, exc: Exception | None) -> None:
        self._timer.cancel()
        super().connection_lost(exc)

    def data_received(self, data: bytes | memoryview) -> None:
        if not self._write_buffer_size:  # Sending bytes must not keep an unread response open.
            self._idle_check_count = 0
        self._header_bytes += len(data)
        super().data_received(data)
        if self._header_bytes > MAX_HEADER_BYTES and not self.transport.is_closing():
            self._reject_request(
                create_message(
                    "request_headers_too_large",
                    t"The request headers exceed {MAX_HEADER_BYTES:,} bytes.",
                )
            )

    def send_400_response(self, msg: str) -> None:
        self._reject_request(
            create_message("http_request_malformed", t"Invalid HTTP request received.")
        )

    def _reject_request(self, message: Message) -> None:
        path = self.url.decode("latin-1")
        response = create_error_response(path, 400, message, {"Connection": "close"})
        headers = b"".join(b"%s: %s\r\n" % header for header in response.raw_headers)
        self.transport.write(STATUS_LINE[400] + headers + b"\r\n" + response.body)
        self.transport.close()

    def on_headers_complete(self) -> None:
        self._header_bytes, self._is_reading_body = 0, True
        super().on_headers_complete()

    def on_body(self, body: bytes) -> None:
        self._header_bytes = 0
        super().on_body(body)

    def on_message_complete(self) -> None:
        self._is_reading_body = False
        super().on_message_complete()

    def resume_writing(self) -> None:
        self._idle_check_count = 0
        super().resume_writing()

    def _check_idle(self) -> None:
        write_buffer_size = self.transport.get_write_buffer_size()
        if write_buffer_size:
            is_idle = write_buffer_size == self._write_buffer_size
        else:
            is_idle = self._is_waiting_for_input()
        self._write_buffer_size = write_buffer_size
        self._idle_check_count = self._idle_check_count + 1 if is_idle else 0
        if self._idle_check_count > _CHECKS_PER_TIMEOUT:
            self.transport.abort()  # `close` would wait for the write buffer to drain.
        else:
            self._timer = self.loop.call_later(self._check_interval, self._check_idle)

    def _is_waiting_for_input(self) -> bool:
        if self.cycle is None or self.cycle.response_complete:
            return True
        is_throttled = self.flow.read_paused or self.cycle.waiting_for_100_continue
        return self._is_reading_body and not is_throttled
