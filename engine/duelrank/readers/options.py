"""How to read a file, a frame or a stream."""

import codecs
import re
from itertools import chain
from typing import Annotated, Any, Literal

from msgspec import Meta, field

from duelrank.errors import OptionError, quote
from duelrank.events.values import parse_name
from duelrank.options import Declared

_ENVELOPE = re.compile(r"message:(key(\..+)?|headers\..+|timestamp)")


class ReadOptions(Declared, frozen=True, kw_only=True):
    """What records do not say about themselves."""

    column: Annotated[
        dict[str, str | tuple[str, ...]],
        Meta(
            description="A field and its column or path, such as a=Mandante, a_score=score.ft.0 "
            "or tag:surface=Court. With no column, the field is not read."
        ),
    ] = field(default_factory=dict)
    label: Annotated[
        dict[Any, Literal["a", "b", "tie", "both_bad", "skip"]],
        Meta(
            description="What a winner's label means, such as Red=a: a, b, tie, both_bad or skip."
        ),
    ] = field(default_factory=dict)
    only: Annotated[
        dict[str, Any],
        Meta(description="Read only the records with this value at a path, such as mode=ranked."),
    ] = field(default_factory=dict)
    skip_bad: Annotated[bool, Meta(description="Skip unreadable rows instead of stopping.")] = False
    case: Annotated[
        Literal["merge", "keep"] | None,
        Meta(description="Merge names that differ only by case, or keep them apart."),
    ] = None
    date_order: Annotated[
        Literal["dmy", "mdy"] | None, Meta(description="How to read a date such as 01/02/2024.")
    ] = None
    decimal: Annotated[
        Literal["point", "comma"] | None,
        Meta(description="The decimal mark, where a number such as 1,234 leaves it open."),
    ] = None
    sheet: Annotated[str | None, Meta(description="The sheet of a workbook to read.")] = None
    encoding: Annotated[
        str | None, Meta(description="The text's encoding, such as cp1252; detected unless given.")
    ] = None

    @property
    def allowed(self) -> dict[str, list[str]]:
        """The values that `only` lets through, as text. The empty one stands for none."""
        lists = {p: v if isinstance(v, list | tuple) else [v] for p, v in self.only.items()}
        return {path: list(map(_text, values)) for path, values in lists.items()}

    def __post_init__(self) -> None:
        self._set(label={parse_name(k, "label", scalar=True): to for k, to in self.label.items()})
        for name, paths in self.column.items():
            if not isinstance(paths, str) and not (name == "event_id" and paths and all(paths)):
                raise OptionError(
                    f"--column {quote(name)} takes one path; only event_id takes more"
                )
        named = [[p] if isinstance(p, str) else p for p in self.column.values()]
        for path in chain(self.allowed, *named):
            if path.startswith("message:") and not _ENVELOPE.fullmatch(path):
                raise OptionError(
                    f"{quote(path)} is not part of a message; use message:key, message:key.PATH, "
                    "message:headers.NAME or message:timestamp"
                )
        if self.encoding is not None:
            try:
                "".encode(self.encoding)
            except (LookupError, ValueError):
                raise OptionError(
                    f"{quote(self.encoding)} is not an encoding; use a name such as cp1252"
                ) from None
            self._set(encoding=codecs.lookup(self.encoding).name)


def _text(value: object) -> str:
    return "" if value in (None, "") else parse_name(value, "a value of only", scalar=True)
