"""View options, reading options and board settings, declared once for every interface."""

import math
import re
from collections.abc import Mapping
from datetime import date
from difflib import get_close_matches
from itertools import chain
from typing import Annotated, Any, Literal, Self

import msgspec
from msgspec import Meta, field

from duelrank import limits
from duelrank.errors import InputError, OptionError, quote
from duelrank.events.values import parse_name, parse_time

POINTS = 400 / math.log(10)  # of rating, for one unit of score
DAY = 86_400
_SECONDS = {"s": 1, "m": 60, "h": 3_600, "d": DAY, "w": 7 * DAY, "y": 365 * DAY}
_ENVELOPE = re.compile(r"message:(key(\..+)?|headers\..+|timestamp)")

UNITS = ("voter", "context", "pair")  # whose events may be dependent, besides those of a tag

Dimension = Literal["time", "voter", "context", "tags", "features"]


def seconds(duration: str) -> int:
    """Read a duration such as `90d`."""
    found = re.fullmatch(r"\s*(\d{1,9}(?:\.\d+)?)\s*([smhdwy])\s*", duration)
    length = round(float(found[1]) * _SECONDS[found[2]]) if found else 0
    if length < 1:
        raise OptionError(
            f"{quote(duration)} is not a duration: write a positive number and one of "
            "s, m, h, d, w or y, such as 90d"
        )
    return length


def is_token(name: object) -> bool:
    """Whether this stands for an erased name. Names are trimmed, so no event can have one."""
    return isinstance(name, str) and re.fullmatch(r" [0-9a-f]{20}", name) is not None


class Declared(
    msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True, omit_defaults=True
):
    """A set of options that checks itself."""

    @classmethod
    def parse(cls, given: Mapping[str, Any]) -> Self:
        """Check what a user wrote. Raises OptionError."""
        for name in given:
            if name not in cls.__struct_fields__:
                known = get_close_matches(name, cls.__struct_fields__) or cls.__struct_fields__
                raise OptionError(f"{quote(name)} is not an option; use {', '.join(known)}")
        try:
            return msgspec.convert(given, cls, strict=False)
        except (msgspec.ValidationError, InputError) as error:
            raise OptionError(f"bad option: {error}".replace("`$.", "`")) from None

    def patched(self, given: Mapping[str, Any]) -> Self:
        """With these options changed, where None is the default. Raises OptionError."""
        defaults = msgspec.structs.asdict(type(self)())
        changes = {name: defaults.get(name) if v is None else v for name, v in given.items()}
        return self.parse(msgspec.structs.asdict(self) | changes)

    def _set(self, **values: object) -> None:
        for name, value in values.items():
            msgspec.structs.force_setattr(self, name, value)


class ViewOptions(Declared, frozen=True, kw_only=True):
    """How a view turns a board's tallies into a ranking."""

    top: Annotated[int, Meta(ge=1, le=limits.TOP, description="K, the size of the top.")] = 10
    method: Annotated[
        Literal["mle", "spectral", "rank-centrality"], Meta(description="The estimator.")
    ] = "mle"
    link: Annotated[Any, Meta(description="logit (Bradley-Terry) or probit (Thurstone).")] = "logit"
    prior: Annotated[
        Any, Meta(description="The pull of scores to zero: auto, paper, or a number (0 for none).")
    ] = "auto"
    features: Annotated[
        tuple[str, ...] | None,
        Meta(description="The features to control for; all that are present unless given."),
    ] = None
    side_advantage: Annotated[
        bool, Meta(description="Control for the advantage of side a: left, first or home.")
    ] = False
    both_bad: Annotated[
        Literal["tie", "drop"], Meta(description="What a both-bad vote counts as.")
    ] = "tie"
    anchor: Annotated[
        dict[Any, Annotated[float, Meta(ge=-1e9, le=1e9)]],
        Meta(
            max_length=limits.ANCHORS,
            description="Items and their ratings; the scale is shifted to match their mean.",
        ),
    ] = {}
    intervals: Annotated[bool, Meta(description="Say how certain the ranking is.")] = True
    cluster: Annotated[
        tuple[str, ...] | Literal["auto"],
        Meta(
            description="The units whose events may be dependent: voter, context, pair or tags. "
            "auto takes those of the first three that the data show."
        ),
    ] = "auto"
    where: Annotated[
        dict[str, Any], Meta(description="Count only events with these tag values.")
    ] = {}
    split: Annotated[
        str | None, Meta(description="A tag; also rank each of its values on its own.")
    ] = None
    exclude_voters: Annotated[tuple[Any, ...], Meta(description="Voters to leave out.")] = ()
    aliases: Annotated[dict[Any, Any], Meta(description="Names to merge, old to new.")] = {}
    hidden: Annotated[
        tuple[Any, ...], Meta(description="Items whose results count but that are never shown.")
    ] = ()
    half_life: Annotated[
        str | None, Meta(description="The age at which an event counts half, such as 90d.")
    ] = None
    window: Annotated[
        str | None, Meta(description="Count only events younger than this, such as 30d.")
    ] = None
    as_of: Annotated[
        Any, Meta(description="Rank as of this date; ages count from it, not the newest event.")
    ] = None

    def __post_init__(self) -> None:
        own_link = hasattr(self.link, "logcdf") and hasattr(self.link, "logpdf")
        if not own_link and self.link not in ("logit", "probit"):
            raise OptionError(
                f"link {quote(self.link)} is not logit, probit, or an object with logcdf and logpdf"
            )
        if self.method != "mle" and (self.link != "logit" or self.features or self.side_advantage):
            raise OptionError(
                f"features, side_advantage and other links need method mle, not {self.method}"
            )
        for duration in (self.half_life, self.window):
            if duration is not None:
                seconds(duration)
        if self.as_of is not None:
            parse_time(self.as_of, "as_of")
        self._set(
            prior=_parse_prior(self.prior),
            cluster=_parse_cluster(self.cluster),
            as_of=self.as_of.isoformat() if isinstance(self.as_of, date) else self.as_of,
            anchor={_parse_name(item, "anchor"): rating for item, rating in self.anchor.items()},
            where={tag: _parse_values(value) for tag, value in self.where.items()},
            exclude_voters=tuple(_parse_name(voter, "voter") for voter in self.exclude_voters),
            hidden=tuple(_parse_name(item, "hidden item") for item in self.hidden),
            aliases=_follow_aliases(self.aliases),
        )

    @property
    def timed(self) -> bool:
        return any(option is not None for option in (self.half_life, self.window, self.as_of))

    @property
    def whole_day(self) -> bool:
        """Whether `as_of` is a date without a time of day."""
        return isinstance(self.as_of, str) and len(self.as_of.strip()) <= len("2026-01-31")

    @property
    def moment(self) -> int | None:
        """The last second that `as_of` includes."""
        return None if self.as_of is None else parse_time(self.as_of) + self.whole_day * (DAY - 1)

    @property
    def units(self) -> tuple[str, ...]:
        """Those that `cluster` names."""
        return () if self.cluster == "auto" else self.cluster

    @property
    def tags(self) -> tuple[str, ...]:
        """The tags that this view reads."""
        clusters = [unit for unit in self.units if unit not in UNITS]
        return tuple(dict.fromkeys([*self.where, *([self.split] if self.split else []), *clusters]))

    def allowed(self, tag: str) -> list[str]:
        """The values of a tag that `where` lets through."""
        wanted: str | list[str] = self.where[tag]
        return [wanted] if isinstance(wanted, str) else wanted

    @property
    def needs(self) -> tuple[Dimension, ...]:
        """The dimensions without which this view has no meaning."""
        uses: dict[Dimension, object] = {
            "time": self.timed,
            "voter": self.exclude_voters or "voter" in self.units,
            "context": "context" in self.units,
            "tags": self.tags,
            "features": self.features,
        }
        return tuple(dimension for dimension, used in uses.items() if used)


class StreamOptions(Declared, frozen=True, kw_only=True):
    """What records do not say about themselves. None of these names a file or a host."""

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
            if not isinstance(paths, str) and not (name == "event_id" and paths and all(paths)):
                raise OptionError(
                    f"--column {quote(name)} takes one path; only event_id takes more"
                )
        for path in self.paths:
            if path.startswith("message:") and not _ENVELOPE.fullmatch(path):
                raise OptionError(
                    f"{quote(path)} is not part of a message; use message:key, message:key.PATH, "
                    "message:headers.NAME or message:timestamp"
                )


class BoardSettings(Declared, frozen=True, kw_only=True):
    """What a board keeps of its events."""

    keep: Annotated[
        tuple[Dimension, ...], Meta(description="The dimensions that tallies keep apart.")
    ] = ("time", "voter", "context", "tags", "features")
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
        if self.reading is not None:
            _check_posted(self.reading, self.keep)
        self._set(banned_voters=tuple(_parse_name(each, "voter") for each in self.banned_voters))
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

    if path := next(filter(_ENVELOPE.fullmatch, reading.paths), None):
        raise OptionError(f"reading: {quote(path)} is part of a Kafka message, and not of a post")
    try:
        declare(reading.column, reading.label, reading.allowed, keep)
    except (InputError, OptionError) as error:
        raise OptionError(f"reading: {error}") from None


def _parse_name(name: object, field: str) -> str:
    return str(name) if is_token(name) else parse_name(name, field)


def _parse_prior(prior: Any) -> str | float:
    if prior in ("auto", "paper"):
        return str(prior)
    try:
        if not isinstance(prior, bool) and 0 <= float(prior) <= 1e12:
            return float(prior)
    except (TypeError, ValueError):
        pass
    raise OptionError(f"prior {quote(prior)} is not auto, paper, or a number from 0 to 1e12")


def _parse_cluster(units: tuple[str, ...] | Literal["auto"]) -> tuple[str, ...] | Literal["auto"]:
    if units == "auto" or units == ("auto",):
        return "auto"
    units = tuple(dict.fromkeys(parse_name(unit, "cluster") for unit in units))
    if "auto" in units or len(units) > limits.UNITS:
        raise OptionError(f"cluster is auto alone, or a list of up to {limits.UNITS} units")
    return units


def _parse_values(value: object) -> str | list[str]:
    """Read one tag value, or a list of which any may match."""
    if isinstance(value, list | tuple):
        return [parse_name(each, "tag value", scalar=True) for each in value]
    return parse_name(value, "tag value", scalar=True)


def _follow_aliases(given: Mapping[object, object]) -> dict[str, str]:
    """Point each old name at its final name, through any chain of renames."""
    pairs = ((_parse_name(old, "alias"), _parse_name(new, "alias")) for old, new in given.items())
    aliases = {old: new for old, new in pairs if old != new}
    for old in aliases:
        chain = {old}
        while (new := aliases[old]) in aliases:
            if new in chain:
                raise OptionError(f"aliases go round in a circle at {quote(new)}")
            chain.add(new)
            aliases[old] = aliases[new]
    return aliases


def _text(value: object) -> str:
    return "" if value in (None, "") else parse_name(value, "a value of only", scalar=True)
