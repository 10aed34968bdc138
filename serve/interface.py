"""The HTTP interface: its paths, and who may use them."""

import asyncio
import secrets
import time
from collections.abc import Awaitable, Callable
from dataclasses import asdict, dataclass
from importlib.resources import files

import jinja2
import numpy as np
from starlette.requests import ClientDisconnect, Request
from starlette.responses import HTMLResponse, JSONResponse, PlainTextResponse, Response
from starlette.types import Receive, Scope, Send

from hedgerow.decision import sigmoid
from hedgerow.runtime.bundle import BundleInfo
from hedgerow.runtime.inference import Outcome
from hedgerow.serve.batching import MOST_WORK
from hedgerow.serve.bodies import BodyReader
from hedgerow.serve.dispatch import Dispatcher
from hedgerow.serve.events import log
from hedgerow.serve.failures import describe
from hedgerow.serve.limits import LIMITS, Deadline, Refusal, deadline
from hedgerow.serve.protocol import explained, ranked
from hedgerow.serve.schema import installed_version, openapi

BUNDLE_HEADER = "x-hedgerow-bundle"
PAGES = {"/": "try.html", "/docs": "docs.html"}
OPEN_PATHS = (*PAGES, "/health", "/openapi.json")  # to GET
PROBE = 5.0  # seconds for a health check to pass


@dataclass(frozen=True)
class Access:
    """The key that clients must send, if any, and whether scores are withheld from them."""

    key: str | None = None
    labels_only: bool = False


async def _cut_when_left(request: Request, own: Deadline) -> None:
    while (await request.receive())["type"] != "http.disconnect":
        pass
    own.cut(Refusal(499, "the client left"))


class Interface:
    """An ASGI application that answers from the bundle in `served`. `metrics` gives that page's body."""

    def __init__(
        self,
        dispatcher: Dispatcher,
        access: Access,
        metrics: Callable[[], Awaitable[bytes]],
    ) -> None:
        self.dispatcher, self.counters, self.access, self.metrics = (
            dispatcher,
            dispatcher.counters,
            access,
            metrics,
        )
        self.served: BundleInfo | None = None
        self.bodies = BodyReader()
        self.under_way: set[Deadline] = set()
        self.probe: asyncio.Task[None] | None = None
        self.routes: dict[str, dict[str, Callable[[Request], Awaitable[Response]]]] = {
            "/predict": {"POST": self._predict},
            "/explain": {"POST": self._predict},
            "/": {"GET": self._page, "POST": self._predict},
            "/health": {"GET": self._health},
            "/info": {"GET": self._info},
            "/metrics": {"GET": self._metrics},
            "/docs": {"GET": self._page},
            "/openapi.json": {"GET": self._schema},
        }
        self.templates = {
            path: jinja2.Template(files("hedgerow.serve").joinpath(name).read_text("utf-8"), autoescape=True)
            for path, name in PAGES.items()
        }
        self.openapi, self.version = openapi(), installed_version()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        """Answer one request from a `Listener`."""
        await (await self.answer(Request(scope, receive)))(scope, receive, send)

    async def answer(self, request: Request) -> Response:
        """The reply, which is a JSON error whatever goes wrong."""
        try:
            async with deadline(LIMITS.deadline_seconds) as own:
                request.state.deadline = own
                self.under_way.add(own)
                response = await self._dispatch(request)
        except Refusal as refusal:
            response = refusal.response()
        except ClientDisconnect:
            response = Refusal(499, "the client left").response()
        except Exception as error:
            log(f"A request failed with {describe(error)}")
            response = Refusal(500, "the server failed on this request: its log says where").response()
        finally:
            self.under_way.discard(own)
        if request.method == "POST" or response.status_code == 500:
            self.counters.requests.labels(response.status_code).inc()
        if self.served:
            response.headers.setdefault(BUNDLE_HEADER, self.served.name)
        return response

    def refuse_the_rest(self) -> None:
        """End every request under way with a 503."""
        for own in self.under_way:
            own.cut(Refusal(503, "the server is stopping"))

    def _bundle(self) -> BundleInfo:
        if self.served is None:
            raise Refusal(503, "the bundle is still loading")
        return self.served

    async def _dispatch(self, request: Request) -> Response:
        method, path = "GET" if request.method == "HEAD" else request.method, request.scope["path"]
        if path not in self.routes:
            raise Refusal(404, "no such path: see /docs")
        if method not in (methods := self.routes[path]):
            allowed = ", ".join(methods).replace("GET", "GET, HEAD")
            raise Refusal(405, f"this path does not take {request.method}", {"allow": allowed})
        if self.access.key and not (method == "GET" and path in OPEN_PATHS):
            scheme, _, token = request.headers.get("authorization", "").partition(" ")
            right = secrets.compare_digest(token.encode("latin-1"), self.access.key.encode())
            if scheme.lower() != "bearer" or not right:
                raise Refusal(401, "send the API key as a Bearer token", {"www-authenticate": "Bearer"})
        return await methods[method](request)

    async def _predict(self, request: Request) -> Response:
        path, start, labels_only = request.scope["path"], time.perf_counter(), self.access.labels_only
        async with self.bodies.read(request) as query:
            texts, info = query.texts(), self._bundle()
            with_spans = path == "/explain" and query.spans and not labels_only
            starts = query.starts() if with_spans else []

            def render(outcome: Outcome, first: int) -> bytes:
                if path == "/explain":
                    answers = explained(query, info, outcome, labels_only, starts[first:])
                else:
                    answers = ranked(query, info, outcome.verdicts, labels_only)
                return bytes(JSONResponse(answers).body[1:-1])

            watching = asyncio.create_task(_cut_when_left(request, own := request.state.deadline))
            try:
                body = b",".join(await self.dispatcher.answer(info, texts, own, render, with_spans))
            finally:
                watching.cancel()
        self.counters.seconds.observe(time.perf_counter() - start)
        body = b"[%s]" % body if query.batched or path != "/predict" else body
        return Response(body, headers={BUNDLE_HEADER: info.name}, media_type="application/json")

    async def _health(self, _request: Request) -> Response:
        if self.probe is None or self.probe.done():  # checks need no key, so they share one probe
            check = self.dispatcher.try_out(self._bundle(), ["health"], PROBE)
            self.probe = asyncio.create_task(check)
        await asyncio.wait([probe := self.probe])
        if probe.exception():
            raise Refusal(503, "no prediction can be served just now")
        return JSONResponse({"healthy": True})

    async def _info(self, _request: Request) -> Response:
        info = self._bundle()
        rule, screen = info.routing.rule, info.routing.screen
        names = {
            "id2label": dict(enumerate(info.labels)),
            "label2id": {label: index for index, label in enumerate(info.labels)},
        }
        facts = {
            "model_id": info.name,
            "served_model_name": info.name,
            "model_dtype": "int8",
            "model_type": {"classifier": names},
            "problem_type": f"{'multi' if info.routing.rule.multi_label else 'single'}_label_classification",
            "max_input_length": LIMITS.max_input_characters,
            "max_batch_tokens": MOST_WORK,
            "auto_truncate": False,
            "tokenization_workers": self.dispatcher.umps.replicas(),
            "version": self.version,
            "labels_only": self.access.labels_only,
            "flagged_labels": [info.labels[label] for label in rule.flagged],
            "thresholds": {info.labels[label]: score for label, score in rule.thresholds.items()},
            "review_threshold": rule.review,
            "screen_thresholds": screen
            and dict(zip(("lower", "upper"), sigmoid(np.array(screen.bounds)).tolist(), strict=True)),
        }
        return JSONResponse(facts | asdict(LIMITS))

    async def _metrics(self, _request: Request) -> Response:
        return PlainTextResponse(await self.metrics())

    async def _page(self, request: Request) -> Response:
        routing = self._bundle().routing
        page = self.templates[request.scope["path"]].render(
            limits=asdict(LIMITS),
            needs_key=bool(self.access.key),
            labels_only=self.access.labels_only,
            multi_label=routing.rule.multi_label,
            keyed=routing.policy != "random",
        )
        return HTMLResponse(page)

    async def _schema(self, _request: Request) -> Response:
        return JSONResponse(self.openapi)
