"""Requests and replies, in the shapes of Hugging Face's text-embeddings-inference."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from hedgerow.metrics import Floats, Ints

MOST_BYTES, MOST_TEXTS, MOST_CHARACTERS = 2_000_000, 2048, 20_000
MOST_QUEUED, DEADLINE = 8192, 60  # texts, and seconds
ERROR_TYPES = {
    400: "validation", 401: "unauthorized", 404: "not_found", 405: "not_allowed", 413: "too_large",
    422: "validation", 429: "overloaded", 503: "unavailable", 504: "timeout",
}  # fmt: skip
SHAPES = 'send {"inputs": "text"}, or {"inputs": [["first text"], ["second text"]]} for several'


class Refusal(Exception):
    def __init__(self, status: int, message: str) -> None:
        self.status, self.body = status, {"error": message, "error_type": ERROR_TYPES[status]}


@dataclass(frozen=True)
class Query:
    texts: list[str]
    nested: bool
    top_k: int | None


def parse(body: bytes, hub_style: bool) -> Query:
    """`hub_style` is what `huggingface_hub.InferenceClient` posts to `/`: always answered nested."""
    try:
        request = json.loads(body)
    except (ValueError, RecursionError):
        raise Refusal(400, f"the body is not JSON: {SHAPES}") from None
    match inputs := request.get("inputs") if isinstance(request, dict) else None:
        case str(text) | [str(text)]:
            texts, nested = [text], hub_style
        case [_, *_] if all(
            isinstance(one, list) and len(one) == 1 and isinstance(one[0], str) for one in inputs
        ):
            texts, nested = [one[0] for one in inputs], True
        case _:  # to text-embeddings-inference, a flat list of two strings is one pair of sentences
            raise Refusal(422, SHAPES)
    if len(texts) > MOST_TEXTS:
        raise Refusal(413, f"a request may hold at most {MOST_TEXTS} texts")
    if max(map(len, texts)) > MOST_CHARACTERS:
        raise Refusal(413, f"a text may be at most {MOST_CHARACTERS} characters long")
    parameters = request.get("parameters")
    top_k = parameters.get("top_k") if isinstance(parameters, dict) else None
    if top_k is not None and not (type(top_k) is int and top_k > 0):
        raise Refusal(422, "top_k must be a whole number above 0")
    return Query(texts, nested, top_k)


def reply(query: Query, labels: Sequence[str], classes: Ints, scores: Floats) -> list[Any]:
    """The verdict comes first, even where a threshold lets it win with a lower score."""
    answers = []
    for verdict, row in zip(classes.tolist(), scores.tolist(), strict=True):
        order = sorted(range(len(labels)), key=lambda c: (c != verdict, -row[c]))[: query.top_k]
        answers.append([{"label": labels[c], "score": row[c]} for c in order])
    return answers if query.nested else answers[0]
