"""HTTP straight into the router's replica. Serve's proxy costs more for each request than the model does."""

import asyncio
import socket

import uvicorn
from starlette.types import ASGIApp
from uvicorn.protocols.http.httptools_impl import STATUS_LINE, HttpToolsProtocol

from hedgerow.serve.handover import BACKLOG
from hedgerow.serve.limits import LIMITS, Refusal


class Connection(HttpToolsProtocol):
    """uvicorn waits without end for headers, of any size, and for a client to read. This does not.

    A body that stalls is left to the application, which can answer it.
    """

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        """Start the clock."""
        super().connection_made(transport)
        self.header_bytes: int | None = None  # counted only while headers are arriving
        self.unsent = 0
        self.due = self.reply_due = self.loop.time() + LIMITS.stall_seconds
        self.timer = self.loop.call_later(1, self._check)

    def connection_lost(self, exc: Exception | None) -> None:
        """Stop the clock."""
        self.timer.cancel()
        super().connection_lost(exc)

    def on_message_begin(self) -> None:
        """The headers must all arrive in time, however steadily they drip."""
        super().on_message_begin()
        self.header_bytes, self.due = 0, self.loop.time() + LIMITS.stall_seconds

    def data_received(self, data: bytes | memoryview) -> None:
        """Refuse headers that go on too long."""
        if self.header_bytes is not None:
            self.header_bytes += len(data)
        super().data_received(data)
        if (self.header_bytes or 0) > LIMITS.max_header_bytes:
            self._refuse(Refusal(431, f"headers may be at most {LIMITS.max_header_bytes} bytes"))

    def on_headers_complete(self) -> None:
        """The application takes over."""
        self.header_bytes = None
        super().on_headers_complete()

    def on_response_complete(self) -> None:
        """The rest of a refused body must not keep the connection open."""
        super().on_response_complete()
        self.due = self.loop.time() + LIMITS.idle_seconds

    def send_400_response(self, msg: str) -> None:
        """In JSON, like every other error."""
        self._refuse(Refusal(400, "the request is not valid HTTP"))

    def _refuse(self, refusal: Refusal) -> None:
        response = refusal.response()
        headers = b"".join(
            b"%s: %s\r\n" % pair for pair in [*response.raw_headers, (b"connection", b"close")]
        )
        self.transport.write(STATUS_LINE[refusal.status] + headers + b"\r\n" + response.body)
        self.transport.close()

    def _check(self) -> None:
        now, unsent = self.loop.time(), self.transport.get_write_buffer_size()
        if not unsent or unsent != self.unsent:
            self.unsent, self.reply_due = unsent, now + LIMITS.stall_seconds
        answering = unsent or (self.cycle is not None and not self.cycle.response_complete)
        if now > (self.reply_due if answering else self.due):
            self.transport.abort()
        else:
            self.timer = self.loop.call_later(1, self._check)


class Listener:
    """An HTTP server on the running event loop."""

    def __init__(self, application: ASGIApp, listening: socket.socket) -> None:
        config = uvicorn.Config(
            application, http=Connection, lifespan="off", ws="none", interface="asgi3", log_config=None,
            access_log=False, proxy_headers=False, server_header=False, backlog=BACKLOG,
            timeout_keep_alive=LIMITS.idle_seconds,
        )  # fmt: skip
        self.server = uvicorn.Server(config)
        self.task = asyncio.create_task(self.server.serve([listening]))

    async def close(self, seconds: float) -> None:
        """Take no new request, and wait this long at most for those under way."""
        self.server.should_exit = True
        await asyncio.wait([self.task], timeout=seconds)
