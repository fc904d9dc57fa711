"""The reading options of a topic, as its flags and as keys under [kafka]."""

from collections.abc import Mapping
from typing import Annotated, Any, TypeVar, cast

import msgspec
from msgspec.structs import fields

from duelrank.errors import OptionError, nearest, quote
from duelrank.options import Declared, StreamOptions
from duelrank.readers.options import ReadOptions
from duelrank_consumers.kafka.settings import KafkaSettings
from duelrank_consumers.schemas.options import SchemaOptions

Kind = TypeVar("Kind", bound=Declared)

_SKIP_BAD = msgspec.Meta(
    description="Go on past a start that rejects or passes over nearly all, and past a truncate."
)

_FIELDS: list[Any] = [
    (
        each.name,
        each.type,
        each.default_factory() if callable(each.default_factory) else each.default,
    )
    for each in (*fields(StreamOptions), *fields(SchemaOptions))
]
_FIELDS.append(("skip_bad", Annotated[bool, _SKIP_BAD], False))
TopicOptions = cast(type[Declared], msgspec.defstruct("TopicOptions", _FIELDS, bases=(Declared,)))


def parse(given: Mapping[str, Any]) -> tuple[KafkaSettings, ReadOptions, SchemaOptions]:
    """Everything under [kafka] but the board. Raises OptionError."""
    known = KafkaSettings.__struct_fields__ + TopicOptions.__struct_fields__
    for name in given:
        if name not in known:
            hint = nearest(name, known) or f"; use {', '.join(known)}"
            raise OptionError(f"{quote(name)} is not an option{hint}")

    def own(kind: type[Kind]) -> Kind:
        return kind.parse({n: value for n, value in given.items() if n in kind.__struct_fields__})

    return own(KafkaSettings), own(ReadOptions), own(SchemaOptions)
