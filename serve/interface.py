"""The HTTP interface: its paths, and who may use them."""

import asyncio
import secrets
import time
from collections.abc import Awaitable, Callable
from dataclasses import asdict, dataclass
from importlib.resources import files
from typing import TYPE_CHECKING

import jinja2
from ray.exceptions import RayError
from starlette.requests import ClientDisconnect, Request
from starlette.responses import HTMLResponse, JSONResponse, PlainTextResponse, Response
from starlette.types import Receive, Scope, Send

from hedgerow.serve.protocol import LIMITS, Refusal, parse, reply
from hedgerow.serve.schema import openapi

if TYPE_CHECKING:
    from hedgerow.serve.router import Router

BUNDLE_HEADER = "x-hedgerow-bundle"
PAGES = {"/": "try.html", "/docs": "docs.html"}
OPEN_PATHS = (*PAGES, "/health", "/openapi.json")  # to GET


@dataclass(frozen=True)
class Access:
    key: str | None = None
    labels_only: bool = False


async def _body(request: Request) -> bytes:
    body, stated = bytearray(), int(request.headers.get("content-length", 0))
    if stated <= LIMITS.max_body_bytes:
        async for chunk in request.stream():
            body += chunk
            if len(body) > LIMITS.max_body_bytes:
                break
    if max(stated, len(body)) > LIMITS.max_body_bytes:
        raise Refusal(413, f"a body may be at most {LIMITS.max_body_bytes} bytes")
    return bytes(body)


class Interface:
    def __init__(self, router: "Router", access: Access) -> None:
        self.router, self.access = router, access
        self.routes: dict[str, dict[str, Callable[[Request], Awaitable[Response]]]] = {
            "/predict": {"POST": self.predict},
            "/explain": {"POST": self.predict},
            "/": {"GET": self.page, "POST": self.predict},
            "/health": {"GET": self.health},
            "/info": {"GET": self.info},
            "/metrics": {"GET": self.metrics},
            "/docs": {"GET": self.page},
            "/openapi.json": {"GET": self.schema},
        }
        folder, facts = files("hedgerow.serve"), {"limits": asdict(LIMITS), "needs_key": bool(access.key)}
        self.pages = {
            path: jinja2.Template(folder.joinpath(name).read_text("utf-8"), autoescape=True).render(facts)
            for path, name in PAGES.items()
        }

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        await (await self.answer(Request(scope, receive)))(scope, receive, send)

    async def answer(self, request: Request) -> Response:
        try:
            async with asyncio.timeout(LIMITS.deadline_seconds):
                response = await self._dispatch(request)
        except Refusal as refusal:
            response = refusal.response()
        except TimeoutError:
            response = Refusal(504, "the deadline passed").response()
        except ClientDisconnect:
            response = Refusal(400, "the body was cut short").response()
        except RayError:
            response = Refusal(503, "a model is restarting").response()
        if request.method == "POST":
            self.router.counters.requests.labels(response.status_code).inc()
        if self.router.served:
            response.headers.setdefault(BUNDLE_HEADER, self.router.served.name)
        return response

    async def _dispatch(self, request: Request) -> Response:
        method, path = request.method, request.scope["path"]
        if path not in self.routes:
            raise Refusal(404, "no such path: see /docs")
        if method not in (methods := self.routes[path]):
            raise Refusal(405, f"this path does not take {method}", {"allow": ", ".join(methods)})
        if self.access.key and not (method == "GET" and path in OPEN_PATHS):
            scheme, _, token = request.headers.get("authorization", "").partition(" ")
            right = secrets.compare_digest(token.encode("latin-1"), self.access.key.encode())
            if scheme.lower() != "bearer" or not right:
                raise Refusal(401, "send the API key as a Bearer token", {"www-authenticate": "Bearer"})
        return await methods[method](request)

    async def predict(self, request: Request) -> Response:
        path, start, secretive = request.scope["path"], time.perf_counter(), self.access.labels_only
        query = parse(await _body(request), always_nested=path != "/predict")
        outcome, own = await self.router.batcher.submit(query.texts)
        self.router.counters.seconds.observe(time.perf_counter() - start)
        edition, verdicts = outcome.edition, outcome.verdicts
        body = reply(
            query, edition.labels, verdicts.classes[own], None if secretive else verdicts.scores[own]
        )
        if path == "/explain":  # what UMPS saw through would guide an attack as well as scores do
            body = [
                {"cleaned": None if secretive else cleaned, "labels": labels}
                for cleaned, labels in zip(outcome.cleaned[own], body, strict=True)
            ]
        return JSONResponse(body, headers={BUNDLE_HEADER: edition.name})

    async def health(self, _request: Request) -> Response:
        if not await self.router.healthy():
            raise Refusal(503, "no prediction can be served just now")
        return JSONResponse({"healthy": True})

    async def info(self, _request: Request) -> Response:
        edition = self.router.edition
        names = {
            "id2label": dict(enumerate(edition.labels)),
            "label2id": {label: c for c, label in enumerate(edition.labels)},
        }
        model = {"model_id": edition.name, "model_type": {"classifier": names}}
        return JSONResponse({**model, "labels_only": self.access.labels_only, **asdict(LIMITS)})

    async def metrics(self, _request: Request) -> Response:
        return PlainTextResponse(await self.router.metrics())

    async def page(self, request: Request) -> Response:
        return HTMLResponse(self.pages[request.scope["path"]])

    async def schema(self, _request: Request) -> Response:
        return JSONResponse(openapi())
