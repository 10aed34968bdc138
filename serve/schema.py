"""The HTTP interface in OpenAPI, for client generators and fuzzers."""

from importlib.metadata import PackageNotFoundError, version
from typing import Any, Literal

from pydantic import BaseModel, Field, TypeAdapter

from hedgerow.serve.protocol import PredictRequest

Schema = dict[str, Any]
Action = Literal["allow", "review", "remove"]


class Prediction(BaseModel):
    """One label of one text."""

    label: str
    score: float | None = Field(None, description="Left out by a server run with --labels-only.")
    predicted: bool | None = Field(None, description="Whether the label holds. Multi-label bundles only.")
    action: Action | None = Field(None, description="On the first label, where a review threshold is set.")


class Span(BaseModel):
    """A part of a text that decided its verdict. Its place is counted in Unicode code points."""

    start: int
    end: int
    text: str
    read_as: str
    label: str


class Explanation(BaseModel):
    """A text's labels, with the reasons for them."""

    cleaned: str | None
    labels: list[Prediction]
    action: Action | None
    spans: list[Span] | None = Field(None, description="Left out by a server run with --labels-only.")
    guaranteed: bool | None = Field(
        None,
        description="Whether no padding can unflag the text. Left out by a server run with --labels-only.",
    )


class ErrorResponse(BaseModel):
    """Why a request was refused."""

    error: str
    error_type: Literal["Validation", "Overloaded", "Unhealthy", "Backend"]


def installed_version() -> str:
    """That of hedgerow, in its full install or its slim one."""
    try:
        return version("hedgerow")
    except PackageNotFoundError:
        return version("hedgerow-slim")


def openapi() -> Schema:
    """The document at `/openapi.json`."""
    components: Schema = {}

    def content(kind: Any) -> Schema:
        schema = TypeAdapter(kind).json_schema(ref_template="#/components/schemas/{model}")
        components.update(schema.pop("$defs", {}))
        return {"content": {"application/json": {"schema": schema}}}

    def operation(summary: str, answer: Schema) -> Schema:
        refused = {"description": "Refused", **content(ErrorResponse)}
        return {
            "summary": summary,
            "responses": {"200": {"description": summary, **answer}, "default": refused},
        }

    posts = {
        "/predict": ("Each text's labels, those that hold first", list[Prediction] | list[list[Prediction]]),
        "/": ("The same, always nested", list[list[Prediction]]),
        "/explain": ("The same, with the spans that decided each text", list[Explanation]),
    }
    gets = {
        "/health": ("A prediction can be served", content(dict[str, bool])),
        "/info": ("The bundle, its thresholds and the limits", content(dict[str, Any])),
        "/metrics": ("Counts for Prometheus", {"content": {"text/plain": {}}}),
    }
    body = {"requestBody": {"required": True, **content(PredictRequest)}}
    return {
        "openapi": "3.1.0",
        "info": {"title": "hedgerow", "version": installed_version()},
        "paths": {
            path: {"post": operation(what, content(kind)) | body} for path, (what, kind) in posts.items()
        }
        | {path: {"get": operation(*own)} for path, own in gets.items()},
        "components": {
            "schemas": components,
            "securitySchemes": {"key": {"type": "http", "scheme": "bearer"}},
        },
        "security": [{}, {"key": []}],
    }
