"""Describe routes by msgspec types, which is how options are declared, in FastAPI's OpenAPI."""

from collections.abc import Callable
from typing import Any

import msgspec
from fastapi import Depends, FastAPI

from duelrank_service.api import access, shapes
from duelrank_service.api.queries import refuse_unknown_query

_REFERENCE = "#/components/schemas/{name}"
_schemas: dict[str, Any] = {}


def route(
    check: Callable[..., Any] | None,
    answer: Any,
    body: Any = None,
    *,
    refusal: Any = shapes.Problem,
    media_type: str = "application/json",
) -> dict[str, Any]:
    """A route's arguments: the check on its caller, and what it answers and takes."""
    failure = {"description": "Why the request failed.", **_content(shapes.Problem)}
    responses = {"422": {**failure, **_content(refusal)}, "default": failure}
    if answer is not None:
        responses["200"] = {"description": "Success.", **_content(answer, media_type)}
    extra: dict[str, Any] = {}
    if body is not None:
        extra["requestBody"] = {"required": True, **_content(body)}
    if check is not None:
        extra["security"] = [{"token": []}] + [{}] * (check is access.may_read)
    return {
        "dependencies": [Depends(each) for each in (check, refuse_unknown_query) if each],
        "status_code": 204 if answer is None else 200,
        "responses": responses,
        "openapi_extra": extra,
    }


def add_components(app: FastAPI) -> None:
    generate = app.openapi

    def openapi() -> dict[str, Any]:
        document = generate()
        components = document.setdefault("components", {})
        components.setdefault("schemas", {}).update(_schemas)
        components["securitySchemes"] = {"token": {"type": "http", "scheme": "bearer"}}
        return document

    app.openapi = openapi  # type: ignore[method-assign]


def _content(kind: Any, media_type: str = "application/json") -> dict[str, Any]:
    kinds = kind if isinstance(kind, tuple) else (kind,)  # A tuple holds alternatives.
    schemas, components = msgspec.json.schema_components(kinds, ref_template=_REFERENCE)
    _schemas.update(components)
    return {"content": {media_type: {"schema": {"anyOf": schemas} if schemas[1:] else schemas[0]}}}
