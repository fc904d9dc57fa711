"""What the formats, the registry and the decoder share."""

from collections.abc import Callable
from dataclasses import dataclass, field
from importlib import import_module
from typing import Any

from duelrank.errors import Error

#: A message's payload as a dict, or as JSON's bytes. Raises InputError.
Read = Callable[[bytes], Any]
#: Where a Protobuf number that is 0, and has no `optional` to tell, is left out as never set.
Paths = frozenset[str]


class SchemaError(Error):
    """A schema cannot be had or used, until someone acts."""


class Waiting(Error):
    """The registry cannot give a schema now. Nothing was decoded; try the same messages later."""


@dataclass(frozen=True)
class Schema:
    kind: str  # AVRO, PROTOBUF or JSON
    text: str
    #: The texts of all that it refers to, by name. Each comes after those that it refers to.
    references: dict[str, str] = field(default_factory=dict)


def extra(name: str) -> Any:
    """The module of a format, whose libraries are an optional extra of the same name."""
    try:
        return import_module(f"{__package__}.{name}")
    except ImportError:
        raise SchemaError(
            f"reading {name.title()} needs an extra; in duelrank's clone, "
            f'run: pip install ".[{name}]"'
        ) from None
