"""How to read a file or a frame."""

import codecs
from typing import Annotated, Literal

from msgspec import Meta, field

from duelrank.errors import OptionError, quote
from duelrank.options import Declared


class ReadOptions(Declared, frozen=True, kw_only=True):
    """What a table does not say about itself."""

    column: Annotated[
        dict[str, str],
        Meta(
            description="A field and its column, such as a=Mandante, tag:surface=Court or "
            "feature:length=Diff. With no column, the field is not read."
        ),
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

    def __post_init__(self) -> None:
        if self.encoding is not None:
            try:
                "".encode(self.encoding)
            except (LookupError, ValueError):
                raise OptionError(
                    f"{quote(self.encoding)} is not an encoding; use a name such as cp1252"
                ) from None
            self._set(encoding=codecs.lookup(self.encoding).name)
