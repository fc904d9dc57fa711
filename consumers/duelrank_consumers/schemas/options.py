"""Where the schemas of messages come from."""

from typing import Annotated
from urllib.parse import urlsplit

from msgspec import Meta

from duelrank.errors import OptionError
from duelrank.options import Declared


class SchemaOptions(Declared, frozen=True, kw_only=True):
    """With neither a file nor a registry, messages are JSON."""

    schema: Annotated[
        str | None,
        Meta(description="The messages' schema: an .avsc, .proto, .desc or .json file."),
    ] = None
    schema_message: Annotated[
        str | None, Meta(description="The Protobuf message to read, if the file has several.")
    ] = None
    schema_registry: Annotated[
        str | None, Meta(description="The URL of the schema registry that framed the messages.")
    ] = None
    schema_registry_username: Annotated[str | None, Meta(description="Its user or API key.")] = None
    schema_registry_password: Annotated[
        str | None, Meta(description="Its password; best as DUELRANK_SCHEMA_REGISTRY_PASSWORD.")
    ] = None
    schema_registry_ca: Annotated[
        str | None, Meta(description="A PEM file of authorities to trust for the registry.")
    ] = None
    skip_unknown_schemas: Annotated[
        bool, Meta(description="Never wait for a schema that the registry does not know.")
    ] = False

    def __post_init__(self) -> None:
        if self.schema_message and not self.schema:
            raise OptionError("schema_message needs schema")
        if bool(self.schema_registry_username) != bool(self.schema_registry_password):
            raise OptionError("give both schema_registry_username and schema_registry_password")
        if self.schema_registry is not None and not _is_url(self.schema_registry):
            # Not quoted: it may hold a password.
            raise OptionError(
                "write schema_registry as http://HOST:PORT or https://HOST, and give a password "
                "as schema_registry_password"
            )

    def __repr__(self) -> str:
        return f"{type(self).__name__}(schema={self.schema!r}, ...)"

    def __rich_repr__(self) -> list[tuple[str, object]]:
        return [("schema", self.schema)]


def _is_url(text: str) -> bool:
    try:
        url = urlsplit(text)
        reachable = url.scheme in ("http", "https") and url.hostname and url.port != 0
    except ValueError:
        return False
    # A password with a slash in it would pass for a path, which is shown in messages.
    return bool(reachable) and not (url.query or url.fragment or "@" in url.path)
