"""How records are read, on every route."""

import re
from itertools import chain
from typing import Annotated, Any, Literal

from msgspec import Meta, field

from duelrank.errors import OptionError, quote
from duelrank.events.values import parse_name
from duelrank.options.declared import Declared

ENVELOPE = re.compile(r"message:(key(\..+)?|headers\..+|timestamp)")


class StreamOptions(Declared, frozen=True, kw_only=True):
    """What records do not say about themselves. None of these names a file or a host."""

    column: Annotated[
        dict[str, str | tuple[str, ...]],
        Meta(
            description="A field and its column or path, such as a=Mandante, a_score=score.ft.0 "
            "or tag:surface=Court. With no column, the field is not read. Repeat a side for each "
            "member of a team."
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
    date_order: Annotated[
        Literal["dmy", "mdy"] | None, Meta(description="How to read a date such as 01/02/2024.")
    ] = None
    decimal: Annotated[
        Literal["point", "comma"] | None,
        Meta(description="The decimal mark, where a number such as 1,234 leaves it open."),
    ] = None

    @property
    def allowed(self) -> dict[str, list[str]]:
        """The values that `only` lets through, as text. The empty one stands for none."""
        lists = {p: v if isinstance(v, list | tuple) else [v] for p, v in self.only.items()}
        return {path: list(map(_text, values)) for path, values in lists.items()}

    @property
    def paths(self) -> list[str]:
        """Those that `only` and `column` name."""
        named = [[p] if isinstance(p, str) else p for p in self.column.values()]
        return list(chain(self.allowed, *named))

    def __post_init__(self) -> None:
        self._set(label={parse_name(k, "label", scalar=True): to for k, to in self.label.items()})
        for name, paths in self.column.items():
            if not isinstance(paths, str) and not (paths and all(paths)):
                raise OptionError(f"--column {quote(name)} takes one path, or several that are set")
        for path in self.paths:
            if path.startswith("message:") and not ENVELOPE.fullmatch(path):
                raise OptionError(
                    f"{quote(path)} is not part of a message; use message:key, message:key.PATH, "
                    "message:headers.NAME or message:timestamp"
                )


def _text(value: object) -> str:
    return "" if value in (None, "") else parse_name(value, "a value of only", scalar=True)
