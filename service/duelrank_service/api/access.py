"""Who is asking, and what they may do."""

import hashlib
import hmac
import ipaddress
import re
from enum import Enum, auto

from starlette.datastructures import Headers
from starlette.requests import Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from duelrank_service.api.errors import Forbidden, Unauthorized, error_response
from duelrank_service.settings import ApiSettings

VOTERS_READ = {"get_pairs"}  # the routes of a private server that voting needs


class Caller(Enum):
    ANYONE = auto()
    VOTER = auto()
    OPERATOR = auto()


class Gate:
    """Sees each request first: turns away other sites, and notes the `Caller` in the scope."""

    def __init__(self, app: ASGIApp, settings: ApiSettings) -> None:
        self._app, self._open = app, settings.token is None
        tokens = (settings.token, Caller.OPERATOR), (settings.vote_token, Caller.VOTER)
        self._tokens = [(_digest(token), caller) for token, caller in tokens if token]
        self._settings = settings

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)

        async def send_guarded(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [*message["headers"], (b"x-content-type-options", b"nosniff")]
            await send(message)

        headers = Headers(scope=scope)
        try:
            if self._open:
                _check_local(scope["method"], headers)
        except Forbidden as error:
            return await error_response(error)(scope, receive, send_guarded)
        scope["caller"] = Caller.OPERATOR if self._open else self._identify(headers)
        scope["private"], scope["settings"] = self._settings.private, self._settings
        return await self._app(scope, receive, send_guarded)

    def _identify(self, headers: Headers) -> Caller:
        scheme, _, token = headers.get("authorization", "").partition(" ")
        given = _digest(token.strip() if scheme.lower() == "bearer" else "")
        matches = [caller for digest, caller in self._tokens if hmac.compare_digest(given, digest)]
        return matches[0] if matches else Caller.ANYONE


def is_operator(request: Request) -> bool:
    """A role without an API has no gate, and its port is for operators."""
    return request.scope.get("caller", Caller.OPERATOR) is Caller.OPERATOR


def settings_of(request: Request) -> ApiSettings:
    settings: ApiSettings = request.scope["settings"]
    return settings


async def may_read(request: Request) -> None:
    if request.scope.get("private"):  # A role without an API has no gate.
        await (may_vote if request.scope["route"].name in VOTERS_READ else may_manage)(request)


async def may_vote(request: Request) -> None:
    if request.scope["caller"] is Caller.ANYONE:
        raise Unauthorized("this needs a valid token, sent as Authorization: Bearer TOKEN")


async def may_manage(request: Request) -> None:
    await may_vote(request)
    if not is_operator(request):
        raise Forbidden("the vote token can only vote; this needs the main token")


def _digest(token: str) -> bytes:
    """Digests have one length, so comparing them does not even tell a token's."""
    return hashlib.sha256(token.encode()).digest()


def _check_local(method: str, headers: Headers) -> None:
    """Without a token, anything that reaches loopback is trusted, and a browser's pages do."""
    host = headers.get("host", "localhost").lower()
    if not _is_loopback(host):
        raise Forbidden(
            "without a token this server answers only as localhost or a loopback address; "
            "set DUELRANK_TOKEN to serve another host name"
        )
    site, origin = headers.get("sec-fetch-site", "none"), headers.get("origin")
    direct = site in ("none", "same-origin") and origin in (
        None,
        f"http://{host}",
        f"https://{host}",
    )
    # A proxy on this machine may change the Host, but the browser still knows its own page.
    proxied = site == "same-origin" and _is_loopback((origin or "").partition("://")[2])
    if method not in ("GET", "HEAD") and not (direct or proxied):
        raise Forbidden("without a token, another site's page may not write to this server")


def _is_loopback(host: str) -> bool:
    name = re.sub(r":\d*$", "", host).strip("[]")
    try:
        return name == "localhost" or ipaddress.ip_address(name).is_loopback
    except ValueError:
        return False
