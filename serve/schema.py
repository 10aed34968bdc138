"""The HTTP interface in OpenAPI, for client generators and fuzzers."""

from importlib.metadata import version
from typing import Any

from hedgerow.serve.protocol import LIMITS

Schema = dict[str, Any]


def _list(items: Schema, most: int | None = None) -> Schema:
    return {"type": "array", "items": items, "minItems": 1} | ({"maxItems": most} if most else {})


def _object(required: Schema, **optional: Schema) -> Schema:
    return {"type": "object", "properties": required | optional, "required": list(required)}


def _json(schema: Schema) -> Schema:
    return {"content": {"application/json": {"schema": schema}}}


TEXT = {"type": "string", "maxLength": LIMITS.max_input_characters}
INPUTS = {"anyOf": [TEXT, _list(TEXT, 1), _list(_list(TEXT, 1), LIMITS.max_client_batch_size)]}
QUERY = _object({"inputs": INPUTS}, parameters=_object({}, top_k={"type": ["integer", "null"], "minimum": 1}))
LABELS = _list(_object({"label": {"type": "string"}}, score={"type": "number"}))
ERROR = _object({"error": {"type": "string"}, "error_type": {"type": "string"}})


def _operation(summary: str, answer: Schema, query: Schema | None = None) -> Schema:
    responses = {
        "200": {"description": summary, **answer},
        "default": {"description": "Refused", **_json(ERROR)},
    }
    body = {"requestBody": {"required": True, **_json(query)}} if query else {}
    return {"summary": summary, "responses": responses, **body}


def openapi() -> Schema:
    explained = _list(_object({"cleaned": {"type": ["string", "null"]}, "labels": LABELS}))
    posts = {
        "/predict": ("Each text's labels, the verdict first", {"anyOf": [LABELS, _list(LABELS)]}),
        "/": ("The same, always nested", _list(LABELS)),
        "/explain": ("The same, with what UMPS made of each text", explained),
    }
    gets = {
        "/health": ("A prediction can be served", _json({"type": "object"})),
        "/info": ("The bundle and the limits", _json({"type": "object"})),
        "/metrics": ("Counts for Prometheus", {"content": {"text/plain": {}}}),
    }
    return {
        "openapi": "3.1.0",
        "info": {"title": "hedgerow", "version": version("hedgerow")},
        "paths": {path: {"post": _operation(what, _json(own), QUERY)} for path, (what, own) in posts.items()}
        | {path: {"get": _operation(*own)} for path, own in gets.items()},
        "components": {"securitySchemes": {"key": {"type": "http", "scheme": "bearer"}}},
        "security": [{}, {"key": []}],
    }
