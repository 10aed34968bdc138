"""Reading requests' bodies, within limits on their size, their pace and their share of the event loop."""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from starlette.requests import Request

from hedgerow.serve.limits import LIMITS, Refusal, overloaded
from hedgerow.serve.protocol import PredictRequest, parse

SMALL = 65_536  # bytes that any request may hold, and have parsed at once


def _require_legal(size: int) -> None:
    if size > LIMITS.max_body_bytes:
        raise Refusal(413, f"a body may be at most {LIMITS.max_body_bytes} bytes")


async def _next_piece(pieces: AsyncIterator[bytes]) -> bytes:
    try:
        async with asyncio.timeout(LIMITS.stall_seconds):
            return await anext(pieces, b"")
    except TimeoutError:
        message = f"nothing more of the body came for {LIMITS.stall_seconds} seconds"
        raise Refusal(408, message, {"connection": "close"}) from None


class BodyReader:
    """Keeps count of the bytes that large bodies hold, and parses those one at a time."""

    def __init__(self) -> None:
        self.held, self.parsing, self.rested = 0, asyncio.Lock(), 0.0

    @asynccontextmanager
    async def read(self, request: Request) -> AsyncIterator[PredictRequest]:
        """The parsed body, whose bytes count as held until the block ends. Raises a `Refusal`."""
        _require_legal(int(request.headers.get("content-length", 0)))
        body, pieces, held = bytearray(), request.stream(), 0
        try:
            while piece := await _next_piece(pieces):
                body += piece
                _require_legal(len(body))
                if len(body) > SMALL:
                    self.held, held = self.held - held + len(body), len(body)
                    if self.held > LIMITS.max_queued_bytes:
                        raise overloaded()
            yield await self._parse_in_turn(bytes(body)) if held else parse(bytes(body))
        finally:
            self.held -= held

    async def _parse_in_turn(self, body: bytes) -> PredictRequest:
        # A thread would not help: the parser holds the interpreter's lock throughout.
        async with self.parsing:
            await asyncio.sleep(max(0, self.rested - time.monotonic()))
            start = time.monotonic()
            try:
                return parse(body)
            finally:  # everything else gets at least nine tenths of the time
                self.rested = start + 10 * (time.monotonic() - start)
