"""The server's limits, and how a request is refused."""

import asyncio
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from dataclasses import dataclass

from starlette.responses import JSONResponse

from hedgerow.serve.events import log_refusal


@dataclass(frozen=True)
class Limits:
    """As `/info` names them."""

    max_header_bytes: int = 65_536
    max_body_bytes: int = 2_000_000
    max_client_batch_size: int = 2048
    max_input_characters: int = 20_000
    max_light_characters: int = 8192  # a request with more is heavy
    max_concurrent_requests: int = 512
    max_queued_texts: int = 4096  # in light requests
    max_heavy_requests: int = 128
    max_queued_bytes: int = 64_000_000  # in large bodies
    deadline_seconds: int = 60
    stall_seconds: int = 10
    idle_seconds: int = 75  # load balancers expect to be the first to close, after 60


LIMITS = Limits()
# text-embeddings-inference's names. Every other status is the sender's fault, which it calls Validation.
ERROR_TYPES = {429: "Overloaded", 500: "Backend", 503: "Unhealthy", 504: "Overloaded"}


class Refusal(Exception):
    """Raised anywhere under a request, it becomes the reply."""

    def __init__(self, status: int, message: str, headers: Mapping[str, str] | None = None) -> None:
        self.status, self.message, self.headers = status, message, headers

    def response(self) -> JSONResponse:
        """The JSON error, which is also logged."""
        log_refusal(self.status, self.message)
        body = {"error": self.message, "error_type": ERROR_TYPES.get(self.status, "Validation")}
        return JSONResponse(body, self.status, self.headers)


def overloaded(cause: str = "the queue is full") -> Refusal:
    """The refusal of a request that would be answered at a quieter time."""
    return Refusal(429, f"{cause}: try again shortly", {"retry-after": "1"})


class Deadline:
    """The time that a request has left. Any task may cut it short."""

    def __init__(self, timer: asyncio.Timeout, when: float) -> None:
        self.timer, self.when, self.over = timer, when, False
        self.refusal = Refusal(504, "the deadline passed")

    def left(self) -> float:
        """In seconds."""
        return self.when - asyncio.get_running_loop().time()

    def cut(self, refusal: Refusal) -> None:
        """Cancel whatever the request is waiting for, and have it refused."""
        if not (self.over or self.timer.expired()):
            self.refusal, self.over = refusal, True
            self.timer.reschedule(0)


@asynccontextmanager
async def deadline(seconds: float) -> AsyncIterator[Deadline]:
    """Raise a `Refusal` in place of the block's result if its time runs out or is cut short."""
    when = asyncio.get_running_loop().time() + seconds
    own = Deadline(asyncio.timeout_at(when), when)
    try:
        async with own.timer:
            yield own
    except TimeoutError:
        raise own.refusal from None
    finally:
        own.over = True
