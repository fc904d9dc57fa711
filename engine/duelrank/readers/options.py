"""How to read a file, a frame or a stream."""

import codecs
from typing import Annotated, Literal

from msgspec import Meta

from duelrank.errors import OptionError, quote
from duelrank.options import StreamOptions


class ReadOptions(StreamOptions, frozen=True, kw_only=True):
    """What records do not say about themselves."""

    skip_bad: Annotated[bool, Meta(description="Skip unreadable rows instead of stopping.")] = False
    case: Annotated[
        Literal["merge", "keep"] | None,
        Meta(description="Merge names that differ only by case, or keep them apart."),
    ] = None
    better: Annotated[
        Literal["higher", "lower"] | None,
        Meta(description="Which score is better, in a table with one for each participant."),
    ] = None
    lower: Annotated[
        tuple[str, ...],
        Meta(description="A contest or metric in which the lower score is better, unlike others."),
    ] = ()
    sheet: Annotated[str | None, Meta(description="The sheet of a workbook to read.")] = None
    encoding: Annotated[
        str | None, Meta(description="The text's encoding, such as cp1252; detected unless given.")
    ] = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.encoding is not None:
            try:
                "".encode(self.encoding)
            except (LookupError, ValueError):
                raise OptionError(
                    f"{quote(self.encoding)} is not an encoding; use a name such as cp1252"
                ) from None
            self._set(encoding=codecs.lookup(self.encoding).name)
