"""Ask a schema registry for schemas, by Confluent's REST API."""

import ssl
from base64 import b64encode
from http.client import HTTPException
from urllib.error import HTTPError
from urllib.parse import quote, unquote, urlsplit
from urllib.request import Request, urlopen
from uuid import UUID

import msgspec

from duelrank.errors import OptionError
from duelrank_consumers.schemas.base import Schema, SchemaError, Waiting
from duelrank_consumers.schemas.options import SchemaOptions

TIMEOUT_SECONDS = 5  # during which a request to stop goes unheard
ANSWER_BYTES = 16 << 20
_NO_SUCH_SCHEMA = 40403  # Any other 404 may be a proxy's, while the registry is away.


class _Reference(msgspec.Struct):
    name: str
    subject: str
    version: int


class _Answer(msgspec.Struct, rename={"kind": "schemaType"}):
    schema: str | None = None
    kind: str = "AVRO"
    references: list[_Reference] | None = None
    error_code: int = 0


class Registry:
    """`url` holds no password, and nor does any error."""

    def __init__(self, options: SchemaOptions) -> None:
        url = urlsplit(options.schema_registry or "")
        self.url = url._replace(netloc=url.netloc.rpartition("@")[2]).geturl().rstrip("/")
        user = options.schema_registry_username or unquote(url.username or "")
        password = options.schema_registry_password or unquote(url.password or "")
        self._basic = user and b64encode(f"{user}:{password}".encode()).decode()
        self._admitted = False
        try:
            self._tls = ssl.create_default_context(cafile=options.schema_registry_ca)
        except OSError as error:
            raise OptionError(f"cannot load schema_registry_ca: {error}") from None

    def schema(self, id: int | UUID) -> Schema | None:
        """None if the registry says that it has none such. Raises Waiting and SchemaError."""
        found = self._get(f"schemas/{'ids' if isinstance(id, int) else 'guids'}/{id}")
        if found.schema is None:
            return None
        references: dict[str, str] = {}
        if found.kind != "JSON":
            self._follow(found, references, set())
        return Schema(found.kind, found.schema, references)

    def _follow(self, answer: _Answer, texts: dict[str, str], seen: set[str]) -> None:
        for each in answer.references or ():
            if each.name not in seen:
                seen.add(each.name)
                subject = quote(each.subject, safe="")
                found = self._get(f"subjects/{subject}/versions/{each.version}?deleted=true")
                self._follow(found, texts, seen)
                texts[each.name] = found.schema or ""

    def _get(self, path: str) -> _Answer:
        try:
            status, body = self._request(path)
        except (OSError, HTTPException) as error:
            cause = getattr(error, "reason", error)
            raise Waiting(f"cannot reach the schema registry at {self.url} ({cause})") from None
        if status in (401, 403):
            # A password that has worked may work again, once the registry's own sign-in is back.
            raise (Waiting if self._admitted else SchemaError)(
                f"the schema registry at {self.url} denied access; "
                "check schema_registry_username and schema_registry_password"
            )
        try:
            answer = msgspec.json.decode(body, type=_Answer)
        except (ValueError, msgspec.DecodeError):
            answer = _Answer()
        unknown = answer.error_code == _NO_SUCH_SCHEMA and path.startswith("schemas/")
        if answer.schema is None and not unknown:
            raise Waiting(f"{self.url}/{path} answered {status}, without a schema")
        self._admitted = True
        return answer

    def _request(self, path: str) -> tuple[int, bytes]:
        request = Request(f"{self.url}/{path}")
        if self._basic:  # A redirect must not take the password to another host.
            request.add_unredirected_header("Authorization", f"Basic {self._basic}")
        try:
            response = urlopen(request, timeout=TIMEOUT_SECONDS, context=self._tls)
        except HTTPError as refusal:
            response = refusal
        with response:
            return response.status, response.read(ANSWER_BYTES)
