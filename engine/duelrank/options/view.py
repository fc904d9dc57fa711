"""How a view turns tallies into a ranking."""

import math
from collections.abc import Mapping
from contextlib import suppress
from datetime import date
from typing import Annotated, Any, Literal

from msgspec import Meta, field

from duelrank import limits
from duelrank.errors import OptionError, quote
from duelrank.events.values import parse_name, parse_time
from duelrank.options.declared import DAY, Declared, Dimension, name_or_token, seconds

UNITS = ("voter", "context", "pair")  # whose events may be dependent, besides those of a tag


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
    ties: Annotated[
        Literal["half", "model"],
        Meta(description="A tie is half a win, or an outcome of its own under Davidson's model."),
    ] = "half"
    margins: Annotated[bool, Meta(description="Use the scores, and not only who won.")] = False
    drift: Annotated[
        Any,
        Meta(description="Let ratings change: auto, or the points that they wander in a year."),
    ] = None
    anchor: Annotated[
        dict[Any, Annotated[float, Meta(ge=-1e9, le=1e9)]],
        Meta(
            max_length=limits.ANCHORS,
            description="Items and their ratings; the scale is shifted to match their mean.",
        ),
    ] = field(default_factory=dict)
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
    ] = field(default_factory=dict)
    split: Annotated[
        str | None, Meta(description="A tag; also rank each of its values on its own.")
    ] = None
    exclude_voters: Annotated[tuple[Any, ...], Meta(description="Voters to leave out.")] = ()
    aliases: Annotated[dict[Any, Any], Meta(description="Names to merge, old to new.")] = field(
        default_factory=dict
    )
    hidden: Annotated[
        tuple[Any, ...], Meta(description="Items whose results count but that are never shown.")
    ] = ()
    min_games: Annotated[
        Annotated[int, Meta(ge=1, le=10**9)] | None,
        Meta(description="Items with fewer games keep their rating, but get no rank."),
    ] = None
    active_within: Annotated[
        str | None,
        Meta(description="Items that are idle for longer get no rank, such as 2y."),
    ] = None
    sorted_set: Annotated[
        bool, Meta(description="On Redis, keep a public sorted set of every item that has a rank.")
    ] = False
    half_life: Annotated[
        str | None, Meta(description="The age at which an event counts half, such as 90d.")
    ] = None
    window: Annotated[
        str | None, Meta(description="Count only events younger than this, such as 30d.")
    ] = None
    since: Annotated[Any, Meta(description="Leave out events before this date.")] = None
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
        self._check_model()
        for duration in (self.half_life, self.window, self.active_within):
            if duration is not None:
                seconds(duration)
        if self.as_of is not None:
            parse_time(self.as_of, "as_of")
        if self.since is not None and parse_time(self.since, "since") > (self.moment or math.inf):
            raise OptionError(f"since {self.since} is later than as_of {self.as_of}")
        self._set(
            prior=_parse_prior(self.prior),
            drift=_parse_drift(self.drift),
            since=self.since.isoformat() if isinstance(self.since, date) else self.since,
            cluster=_parse_cluster(self.cluster),
            as_of=self.as_of.isoformat() if isinstance(self.as_of, date) else self.as_of,
            anchor={name_or_token(item, "anchor"): rating for item, rating in self.anchor.items()},
            where={tag: _parse_values(value) for tag, value in self.where.items()},
            exclude_voters=tuple(name_or_token(voter, "voter") for voter in self.exclude_voters),
            hidden=tuple(name_or_token(item, "hidden item") for item in self.hidden),
            aliases=_follow_aliases(self.aliases),
        )

    def _check_model(self) -> None:
        models = {"ties model": self.ties == "model", "margins": self.margins, "drift": self.drift}
        for name, used in models.items():
            if used and self.method != "mle":
                raise OptionError(f"{name} needs method mle, not {self.method}")
        if self.ties == "model" and self.link != "logit":
            raise OptionError("ties model is Davidson's, which needs the link logit")
        if self.drift and self.half_life:
            raise OptionError("drift and half_life are two ways to forget; choose one")

    @property
    def timed(self) -> bool:
        """Whether only events with a time count."""
        times = self.half_life, self.window, self.since, self.as_of, self.drift
        return any(option is not None for option in times)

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

    @property
    def covers(self) -> dict[str, Any]:
        """The options in use that say which events count and who gets a rank. It may be public."""
        plain = "as_of", "since", "window", "half_life", "drift", "min_games", "active_within"
        covers = {name: getattr(self, name) for name in plain}
        hidden = {self.aliases.get(name, name) for name in self.hidden}
        covers["where"] = {
            tag: [each for each in self.allowed(tag) if self.aliases.get(each, each) not in hidden]
            for tag in self.where
        }
        covers["excluded_voters"] = len(self.exclude_voters) or None
        return {name: value for name, value in covers.items() if value not in (None, {})}

    def allowed(self, tag: str) -> list[str]:
        """The values of a tag that `where` lets through."""
        wanted: str | list[str] = self.where[tag]
        return [wanted] if isinstance(wanted, str) else wanted

    @property
    def needs(self) -> tuple[Dimension, ...]:
        """The dimensions without which this view has no meaning."""
        uses: dict[Dimension, object] = {
            "time": self.timed or self.active_within,
            "voter": self.exclude_voters or "voter" in self.units,
            "context": "context" in self.units,
            "tags": self.tags,
            "features": self.features,
            "scores": self.margins,
        }
        return tuple(dimension for dimension, used in uses.items() if used)


def _parse_prior(prior: Any) -> str | float:
    if prior in ("auto", "paper"):
        return str(prior)
    try:
        if not isinstance(prior, bool) and 0 <= float(prior) <= 1e12:
            return float(prior)
    except (TypeError, ValueError):
        pass
    raise OptionError(f"prior {quote(prior)} is not auto, paper, or a number from 0 to 1e12")


def _parse_drift(drift: Any) -> str | float | None:
    if drift is None or drift == "auto":
        return drift and str(drift)
    with suppress(TypeError, ValueError):
        if not isinstance(drift, bool) and 0 <= float(drift) <= limits.DRIFT:
            return float(drift) or None
    raise OptionError(f"drift {quote(drift)} is not auto, or from 0 to {limits.DRIFT:,} points")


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
    pairs = (
        (name_or_token(old, "alias"), name_or_token(new, "alias")) for old, new in given.items()
    )
    aliases = {old: new for old, new in pairs if old != new}
    for old in aliases:
        chain = {old}
        while (new := aliases[old]) in aliases:
            if new in chain:
                raise OptionError(f"aliases go round in a circle at {quote(new)}")
            chain.add(new)
            aliases[old] = aliases[new]
    return aliases
