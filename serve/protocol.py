"""Requests and replies, in the shapes of Hugging Face's text-embeddings-inference."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from starlette.responses import JSONResponse

from hedgerow.metrics import Floats, Ints


@dataclass(frozen=True)
class Limits:
    """As `/info` names them."""

    max_body_bytes: int = 2_000_000
    max_client_batch_size: int = 2048
    max_input_characters: int = 20_000
    max_concurrent_requests: int = 512
    max_queued_texts: int = 4096
    max_queued_characters: int = 2_000_000
    deadline_seconds: int = 60


LIMITS = Limits()
ERROR_TYPES = {
    400: "validation", 401: "unauthorized", 404: "not_found", 405: "not_allowed", 413: "too_large",
    422: "validation", 429: "overloaded", 503: "unavailable", 504: "timeout",
}  # fmt: skip
SHAPES = 'send {"inputs": "text"}, or {"inputs": [["first text"], ["second text"]]} for several'


class Refusal(Exception):
    def __init__(self, status: int, message: str, headers: Mapping[str, str] | None = None) -> None:
        self.status, self.message, self.headers = status, message, headers

    def response(self) -> JSONResponse:
        body = {"error": self.message, "error_type": ERROR_TYPES[self.status]}
        return JSONResponse(body, self.status, self.headers)


@dataclass(frozen=True)
class Query:
    texts: list[str]
    nested: bool
    top_k: int | None


def parse(body: bytes, always_nested: bool) -> Query:
    try:
        request = json.loads(body)
    except (ValueError, RecursionError):
        raise Refusal(400, f"the body is not JSON: {SHAPES}") from None
    match inputs := request.get("inputs") if isinstance(request, dict) else None:
        case str(text) | [str(text)]:
            texts, nested = [text], always_nested
        case [_, *_] if all(
            isinstance(one, list) and len(one) == 1 and isinstance(one[0], str) for one in inputs
        ):
            texts, nested = [one[0] for one in inputs], True
        case _:  # to text-embeddings-inference, a flat list of two strings is one pair of sentences
            raise Refusal(422, SHAPES)
    if len(texts) > LIMITS.max_client_batch_size:
        raise Refusal(413, f"a request may hold at most {LIMITS.max_client_batch_size} texts")
    if max(map(len, texts)) > LIMITS.max_input_characters:
        raise Refusal(413, f"a text may be at most {LIMITS.max_input_characters} characters long")
    parameters = request.get("parameters")
    top_k = parameters.get("top_k") if isinstance(parameters, dict) else None
    if top_k is not None and not (type(top_k) is int and top_k > 0):
        raise Refusal(422, "top_k must be a whole number above 0")
    return Query(texts, nested, top_k)


def reply(query: Query, labels: Sequence[str], classes: Ints, scores: Floats | None) -> list[Any]:
    """The verdict comes first, even where a threshold lets it win with a lower score."""

    def ranked(verdict: int, row: list[float]) -> list[dict[str, Any]]:
        order = sorted(range(len(labels)), key=lambda c: (c != verdict, -row[c]))[: query.top_k]
        return [{"label": labels[c], "score": row[c]} for c in order]

    if scores is None:
        answers = [[{"label": labels[verdict]}] for verdict in classes]
    else:
        answers = list(map(ranked, classes.tolist(), scores.tolist()))
    return answers if query.nested else answers[0]
