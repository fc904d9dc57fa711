"""Where a topic is and how to sign in, declared once for the CLI and the settings file."""

import re
from typing import Annotated, Literal

from msgspec import Meta

from duelrank.errors import OptionError, quote
from duelrank.options import Declared

_BROKER = re.compile(r"(?:[\w.-]+|\[[0-9A-Fa-f:.]+\])(?::(?P<port>[0-9]{1,5}))?")


class KafkaSettings(Declared, frozen=True, kw_only=True):
    """One topic and the way to it."""

    brokers: Annotated[
        str | tuple[str, ...], Meta(description="Kafka brokers as HOST:PORT, with commas between.")
    ]
    topic: Annotated[str, Meta(description="The topic that holds the events.")]
    group: Annotated[
        str | None, Meta(description="The consumer group; duelrank-BOARD unless given.")
    ] = None
    sasl_mechanism: Annotated[
        Literal["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"],
        Meta(description="How the SASL user signs in."),
    ] = "PLAIN"
    sasl_username: Annotated[str | None, Meta(description="The SASL user.")] = None
    sasl_password: Annotated[
        str | None, Meta(description="The user's password; best given as DUELRANK_SASL_PASSWORD.")
    ] = None
    tls: Annotated[
        bool | None, Meta(description="Use TLS; on by default with a SASL user or a TLS file.")
    ] = None
    tls_ca: Annotated[
        str | None, Meta(description="A PEM file of authorities to trust, not the system's.")
    ] = None
    tls_cert: Annotated[str | None, Meta(description="A client certificate's PEM file.")] = None
    tls_key: Annotated[
        str | None, Meta(description="Its key's PEM file, if the key is kept apart.")
    ] = None
    tls_key_password: Annotated[
        str | None, Meta(description="The key's password; best as DUELRANK_TLS_KEY_PASSWORD.")
    ] = None
    connect_timeout: Annotated[
        float,
        Meta(gt=0, le=86_400, description="Seconds to wait at start for the brokers and topic."),
    ] = 15.0
    session_timeout: Annotated[
        float,
        Meta(ge=1, le=240, description="Seconds until a silent consumer loses its partitions."),
    ] = 10.0
    accept_gap: Annotated[
        str | None, Meta(description="The code in an error about lost messages, to go on once.")
    ] = None

    def __post_init__(self) -> None:
        for address in self.addresses:
            found = _BROKER.fullmatch(address)
            if not found or int(found["port"] or 0) > 65_535:
                # Not quoted: what was given may be a URL that holds a password.
                raise OptionError("write brokers as HOST:PORT, with commas between several")
        if not re.fullmatch(r"[A-Za-z0-9._-]{1,249}", self.topic) or self.topic in (".", ".."):
            raise OptionError(
                f"{quote(self.topic)} cannot name a topic: "
                "use up to 249 letters, digits, dots, dashes and underscores"
            )
        signs_in = self.sasl_username or self.sasl_password or self.sasl_mechanism != "PLAIN"
        if signs_in and not (self.sasl_username and self.sasl_password):
            raise OptionError("SASL needs both sasl_username and sasl_password")
        if self.tls_key and not self.tls_cert:
            raise OptionError("tls_key needs tls_cert")
        if self.tls is False and (self.tls_ca or self.tls_cert):
            raise OptionError("tls is off, so tls_ca and tls_cert would be ignored; remove one")

    def __repr__(self) -> str:
        return f"KafkaSettings(brokers={self.brokers!r}, topic={self.topic!r}, ...)"

    def __rich_repr__(self) -> list[tuple[str, object]]:
        return [("brokers", self.brokers), ("topic", self.topic)]

    @property
    def addresses(self) -> list[str]:
        listed = self.brokers if isinstance(self.brokers, str) else ",".join(self.brokers)
        return [address.strip() for address in listed.split(",")]

    @property
    def encrypted(self) -> bool:
        """A password crosses the network in the clear only where `tls` is turned off."""
        implied = bool(self.sasl_username or self.tls_ca or self.tls_cert)
        return implied if self.tls is None else self.tls
