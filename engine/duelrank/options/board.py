"""What a board keeps of its events."""

from collections.abc import Mapping
from typing import Annotated, Any, Self

from msgspec import Meta

from duelrank.errors import InputError, OptionError, quote
from duelrank.events.values import parse_name
from duelrank.options.declared import Declared, Dimension, is_token, name_or_token, seconds
from duelrank.options.reading import ENVELOPE, StreamOptions
from duelrank.options.view import ViewOptions


class BoardSettings(Declared, frozen=True, kw_only=True):
    """What a board keeps of its events."""

    title: Annotated[str | None, Meta(description="What people call the board.")] = None
    keep: Annotated[
        tuple[Dimension, ...], Meta(description="The dimensions that tallies keep apart.")
    ] = ("time", "voter", "context", "tags", "features", "scores")
    time_grain: Annotated[str, Meta(description="Times are rounded down to this.")] = "1d"
    detail_for: Annotated[
        str | None, Meta(description="The age after which times and voters roll up into totals.")
    ] = None
    stamp_time: Annotated[
        bool, Meta(description="Give untimed events their Kafka or arrival time.")
    ] = False
    dedupe_window: Annotated[
        int, Meta(ge=1, le=10**9, description="How many of the latest event ids are remembered.")
    ] = 10_000_000
    banned_voters: Annotated[
        tuple[Any, ...], Meta(description="Voters that every view leaves out.")
    ] = ()
    reading: Annotated[
        StreamOptions | None, Meta(description="How to read what is posted, except for votes.")
    ] = None

    @classmethod
    def parse(cls, given: Mapping[str, Any]) -> Self:
        if isinstance(reading := given.get("reading"), Mapping):
            try:
                given = {**given, "reading": StreamOptions.parse(reading)}
            except OptionError as error:
                raise OptionError(f"reading: {error}") from None
        return super().parse(given)

    def __post_init__(self) -> None:
        if self.title is not None:
            self._set(title=parse_name(self.title, "title") if self.title.strip() else None)
        if self.reading is not None:
            _check_posted(self.reading, self.keep)
        self._set(banned_voters=tuple(name_or_token(each, "voter") for each in self.banned_voters))
        if "voter" not in self.keep and not all(map(is_token, self.banned_voters)):
            raise OptionError("banned_voters needs voter in keep")
        grain = seconds(self.time_grain)
        if self.detail_for is not None and (
            "time" not in self.keep or seconds(self.detail_for) < grain
        ):
            raise OptionError("detail_for needs time in keep, and must be at least time_grain")

    def admit(self, options: ViewOptions) -> None:
        """Refuse a view that needs more than this board keeps. Raises OptionError."""
        for dimension in options.needs:
            if dimension not in self.keep:
                raise OptionError(
                    f"this view needs {dimension}, which the board drops; "
                    f"add {dimension} to the board setting keep"
                )
        for name, duration in (("half_life", options.half_life), ("window", options.window)):
            if duration is not None and seconds(duration) < seconds(self.time_grain):
                raise OptionError(
                    f"{name} {duration} is finer than the board's time grain of "
                    f"{self.time_grain}; lower the board setting time_grain"
                )
        grain = seconds(self.time_grain)
        if options.moment is not None and 0 < options.moment % grain < grain - 1:
            raise OptionError(
                f"as_of {options.as_of} falls inside one of the board's time grains of "
                f"{self.time_grain}; choose the start or end of one, or lower time_grain"
            )


def _check_posted(reading: StreamOptions, keep: tuple[Dimension, ...]) -> None:
    from duelrank.events.declaration import declare  # which imports this module

    if path := next(filter(ENVELOPE.fullmatch, reading.paths), None):
        raise OptionError(f"reading: {quote(path)} is part of a Kafka message, and not of a post")
    try:
        declare(reading.column, reading.label, reading.allowed, keep)
    except (InputError, OptionError) as error:
        raise OptionError(f"reading: {error}") from None
