"""A /predict endpoint as a target. Reports get passed around, so nothing here repeats a key or a password."""

import time
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import httpx

from hedgerow.attacks.targets import TooLong
from hedgerow.errors import UserError, first_line

TEXTS_A_REQUEST = 32  # text-embeddings-inference's default limit
TRIES = 6


@dataclass(frozen=True)
class Endpoint:
    """`key` comes from the environment's `key_variable`. A `local` endpoint is on the driver's machine."""

    url: httpx.URL = field(repr=False)
    key_variable: str
    key: str = field(repr=False)
    local: bool

    def __post_init__(self) -> None:
        if not (self.key.isascii() and self.key.isprintable()):
            raise UserError(f"{self.key_variable} has a character that no HTTP header may hold: check it.")

    def __reduce__(self) -> tuple[Any, ...]:
        return Endpoint, (self.url, self.key_variable, self.key, self.local)  # without its connections

    @property
    def name(self) -> str:
        """Its URL, without the parts that may be secret."""
        return str(self.url.copy_with(userinfo=b"", query=None, fragment=None))

    @cached_property
    def _client(self) -> httpx.Client:
        # A client of its own shares no cookies, and httpx reads no ~/.netrc. A proxy would see a local key.
        headers = {"Authorization": f"Bearer {self.key}"} if self.key else {}
        return httpx.Client(timeout=60, headers=headers, follow_redirects=False, trust_env=not self.local)

    def _request(self, method: str, url: httpx.URL, body: Any = None) -> Any:
        for attempt in range(TRIES):
            try:
                reply = self._client.request(method, url, json=body)
            except httpx.HTTPError as error:
                cause = first_line(error).replace(self.key, "…") if self.key else first_line(error)
                raise UserError(f"cannot reach {self.name}: {cause}.") from None
            if reply.status_code != httpx.codes.TOO_MANY_REQUESTS:
                break
            time.sleep(0.2 * 2**attempt)
        if reply.is_success:
            return reply.json()
        hint = ": give the URL that it redirects to" if reply.is_redirect else ""
        if reply.status_code in (httpx.codes.UNAUTHORIZED, httpx.codes.FORBIDDEN):
            hint = f": set {self.key_variable} to its key"
        kind = TooLong if reply.status_code == httpx.codes.REQUEST_ENTITY_TOO_LARGE else UserError
        raise kind(f"{self.name} answered with status {reply.status_code}{hint}.")

    def __call__(self, texts: list[str]) -> list[Any]:
        """The reply for each text."""
        batches = (texts[start : start + TEXTS_A_REQUEST] for start in range(0, len(texts), TEXTS_A_REQUEST))
        bodies = ({"inputs": [[text] for text in batch]} for batch in batches)
        return [answer for body in bodies for answer in self._request("POST", self.url, body)]

    def describe(self) -> tuple[tuple[str, ...], bool | None]:
        """Its labels, and whether a text can have several, or None where it does not say."""
        try:
            entries, info = self(["hello"])[0], {}
            with suppress(ValueError, TypeError):  # an endpoint that scores every label needs no /info
                info = dict(self._request("GET", self.url.join("info")))
            labels = [entry["label"] for entry in entries]
            if len(labels) < 2 or not all("score" in entry for entry in entries):
                only_output = len(labels) == 1 and "score" in entries[0] and "model_type" not in info
                labels = labels if only_output else info["model_type"]["classifier"]["id2label"].values()
            names = tuple(sorted(map(str, labels)))
            declared = info.get("problem_type") == "multi_label_classification"
            if declared or len(names) == 1 or any("predicted" in entry for entry in entries):
                return names, True
            scores = [entry.get("score", 1.0) for entry in entries]
            return names, False if len(scores) == 1 or abs(sum(scores) - 1) < 0.01 else None
        except UserError:
            raise
        except ValueError, LookupError, TypeError, AttributeError:
            raise UserError(f"{self.name} does not answer like a /predict endpoint.") from None
