"""One shape for every error: {"error": {"code": ..., "message": ...}}."""

from collections.abc import Mapping
from http import HTTPStatus
from typing import Any

import msgspec
from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from duelrank.errors import Error, FitError, InputError, OptionError
from duelrank.storage.errors import Backlog, NotFound, StoreError, Unavailable
from duelrank_consumers.http import TooLarge


class Unauthorized(Error):
    """The request lacks the token that it needs."""


class Forbidden(Error):
    """The request may not be made from where, or by whom, it was."""


class TooSlow(Error):
    """The request's body did not arrive in time."""


class UnknownEncoding(Error):
    """The request's body is compressed in a way that the server does not read."""


_ANSWERS: dict[type[Exception], tuple[int, str]] = {  # The first that matches applies.
    Unauthorized: (401, "unauthorized"),
    Forbidden: (403, "forbidden"),
    NotFound: (404, "not_found"),
    TooSlow: (408, "too_slow"),
    FitError: (409, "fit_failed"),
    TooLarge: (413, "too_large"),
    UnknownEncoding: (415, "unknown_encoding"),
    InputError: (422, "invalid"),
    OptionError: (422, "invalid"),
    Backlog: (503, "backlog"),
    Unavailable: (503, "unavailable"),
    StoreError: (503, "store_refused"),
    Exception: (500, "internal"),
}
_HEADERS = {
    "unauthorized": {"WWW-Authenticate": "Bearer"},
    "too_slow": {"Connection": "close"},
    "unknown_encoding": {"Accept-Encoding": "gzip"},
    "backlog": {"Retry-After": "5"},
    "unavailable": {"Retry-After": "1"},
}


def json_response(
    content: object, status: int = 200, headers: Mapping[str, str] | None = None
) -> Response:
    return Response(msgspec.json.encode(content), status, headers, "application/json")


def problem(code: str, message: str) -> dict[str, Any]:
    return {"error": {"code": code, "message": message}}


def describe(error: Exception) -> tuple[int, dict[str, Any]]:
    """The status and the body that answer an error."""
    if isinstance(error, RequestValidationError):
        first = error.errors()[0]
        error = InputError(f"{first['loc'][-1]}: {first['msg']}")
    if isinstance(error, HTTPException):
        code = HTTPStatus(error.status_code).name.lower()
        return error.status_code, problem(code, f"{error.detail}; /docs lists the routes")
    status, code = next(answer for kind, answer in _ANSWERS.items() if isinstance(error, kind))
    known = isinstance(error, Error)
    return status, problem(code, str(error) if known else "the server failed; its log says why")


def error_response(error: Exception) -> Response:
    status, body = describe(error)
    headers = error.headers if isinstance(error, HTTPException) else None
    return json_response(body, status, headers or _HEADERS.get(body["error"]["code"]))


def answer_errors(app: FastAPI) -> None:
    async def answer(request: Request, error: Exception) -> Response:
        return error_response(error)

    for kind in (Error, HTTPException, RequestValidationError, ClientDisconnect, Exception):
        app.add_exception_handler(kind, answer)
