"""The ingress: the HTTP interface in front of the router."""

import asyncio
import secrets
from collections.abc import Sequence
from importlib.resources import files

import jinja2
from ray.exceptions import RayError
from ray.serve.handle import DeploymentHandle
from starlette.requests import Request
from starlette.responses import HTMLResponse, JSONResponse, PlainTextResponse, Response

from hedgerow.runtime.bundle import Bundle
from hedgerow.serve import protocol
from hedgerow.serve.counters import Counters
from hedgerow.serve.dispatch import Dispatcher
from hedgerow.serve.protocol import Refusal

LIMITS = {
    "max_body_bytes": protocol.MOST_BYTES,
    "max_client_batch_size": protocol.MOST_TEXTS,
    "max_input_characters": protocol.MOST_CHARACTERS,
    "max_queued_texts": protocol.MOST_QUEUED,
    "deadline_seconds": protocol.DEADLINE,
}
OPEN_PATHS = ("/health", "/docs")


async def _body(request: Request) -> bytes:
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        if len(body) > protocol.MOST_BYTES:
            raise Refusal(413, f"a body may be at most {protocol.MOST_BYTES} bytes")
    return bytes(body)


class Router:
    def __init__(
        self, bundle: Bundle, key: str | None, umps: DeploymentHandle, versions: Sequence[DeploymentHandle]
    ) -> None:
        self.labels, self.name, self.key, self.queued = bundle.labels, bundle.name, key, 0
        self.counters = Counters(bundle.labels, bundle.versions)
        self.dispatcher = Dispatcher(umps, versions, bundle.routing, self.counters)
        self.routes = {
            ("POST", "/predict"): self.predict,
            ("POST", "/"): self.predict,
            ("GET", "/health"): self.health,
            ("GET", "/info"): self.info,
            ("GET", "/metrics"): self.metrics,
            ("GET", "/docs"): self.docs,
            ("GET", "/"): self.docs,
        }

    async def __call__(self, request: Request) -> Response:
        method, path = request.method, request.scope["path"]
        try:
            if (method, path) not in self.routes:
                known = any(path == own for _, own in self.routes)
                raise (
                    Refusal(405, f"this path does not take {method}")
                    if known
                    else Refusal(404, "no such path: see /docs")
                )
            if self.key and path not in OPEN_PATHS:
                self._authorise(request)
            async with asyncio.timeout(protocol.DEADLINE):
                response = await self.routes[method, path](request)
        except (Refusal, TimeoutError, RayError) as error:
            late = (
                Refusal(504, "the deadline passed")
                if isinstance(error, TimeoutError)
                else Refusal(503, "a model is restarting")
            )
            refusal = error if isinstance(error, Refusal) else late
            response = JSONResponse(refusal.body, refusal.status)
        if method == "POST":
            self.counters.requests.labels(response.status_code).inc()
        response.headers["x-hedgerow-bundle"] = self.name
        return response

    def _authorise(self, request: Request) -> None:
        scheme, _, token = request.headers.get("authorization", "").partition(" ")
        if scheme.lower() != "bearer" or not secrets.compare_digest(
            token.encode("latin-1"), str(self.key).encode()
        ):
            raise Refusal(401, "send the API key as a Bearer token")

    async def predict(self, request: Request) -> Response:
        query = protocol.parse(await _body(request), hub_style=request.scope["path"] == "/")
        if self.queued + len(query.texts) > protocol.MOST_QUEUED:
            raise Refusal(429, "too many texts are waiting: try again shortly")
        self.queued += len(query.texts)
        try:
            with self.counters.seconds.time():
                classes, scores = await self.dispatcher.predict(query.texts)
        finally:
            self.queued -= len(query.texts)
        return JSONResponse(protocol.reply(query, self.labels, classes, scores))

    async def health(self, _request: Request) -> Response:
        """Healthy means that a text has just gone all the way through."""
        await self.dispatcher.verdicts(["health"])
        return JSONResponse({"healthy": True})

    async def info(self, _request: Request) -> Response:
        names = {
            "id2label": dict(enumerate(self.labels)),
            "label2id": {label: c for c, label in enumerate(self.labels)},
        }
        return JSONResponse({"model_id": self.name, "model_type": {"classifier": names}, **LIMITS})

    async def metrics(self, _request: Request) -> Response:
        return PlainTextResponse(self.counters.page())

    async def docs(self, _request: Request) -> Response:
        page = files("hedgerow.serve").joinpath("docs.html").read_text("utf-8")
        return HTMLResponse(jinja2.Template(page, autoescape=True).render(limits=LIMITS))
