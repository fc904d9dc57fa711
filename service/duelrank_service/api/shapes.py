"""The shapes of requests and answers, for OpenAPI."""

from typing import Annotated, Any, Literal

from msgspec import UNSET, Meta, Struct, UnsetType, field

from duelrank import limits
from duelrank.storage.letters import DeadLetter
from duelrank_consumers.http import Rejection

Name = Annotated[str, Meta(min_length=1, max_length=limits.NAME_LENGTH)] | int
Side = Name | list[Name]  # an item, or a team
Time = Annotated[str, Meta(extra_json_schema={"format": "date-time"})]
ReportsAt = Annotated[Time | None, Meta(description="When records and history were as given.")]


class Event(Struct, kw_only=True):
    """One result: a and b with winner or scores, winner and loser, or a finishing order."""

    a: Side | None = None
    b: Side | None = None
    winner: Annotated[Side | None, Meta(description="a, b, tie, both_bad, or a side.")] = None
    loser: Side | None = None
    a_score: Annotated[float | None, Meta(description="Scores decide, without a winner.")] = None
    b_score: float | None = None
    order: Annotated[list[Side] | None, Meta(description="Sides, best first.")] = None
    places: Annotated[list[int] | None, Meta(description="Of `order`; equal ones tie.")] = None
    unplaced: Annotated[list[Side] | None, Meta(description="Below `order`, in no order.")] = None
    weight: Annotated[float, Meta(ge=limits.MIN_WEIGHT, le=limits.MAX_WEIGHT)] = 1
    event_id: Name | None = None
    time: Annotated[str | float | None, Meta(description="ISO 8601 or Unix seconds.")] = None
    voter: Name | None = None
    context: Annotated[Any, Meta(description="What several events share, such as a prompt.")] = None
    tags: dict[str, str | float | bool] = {}
    features: dict[str, float] = {}
    retract: bool = False


class Cause(Struct):
    code: str
    message: str


class Problem(Struct):
    error: Cause


class Answer(Struct, omit_defaults=True):
    accepted: int
    rejected: list[Rejection]
    more_rejected: Annotated[int, Meta(description="Rejections beyond those listed.")] = 0
    passed_over: Annotated[int, Meta(description="Records that `reading` leaves out.")] = 0
    unmatched: Annotated[int, Meta(description="Accepted undos that found no vote.")] = 0
    position: Annotated[int | UnsetType, Meta(description="For `after`, in a read.")] = UNSET


class Refusal(Answer, kw_only=True):
    error: Cause


class Details(Struct, kw_only=True):
    """Each is absent unless the item has it."""

    description: str | UnsetType = UNSET
    link: str | UnsetType = UNSET
    image: str | UnsetType = UNSET
    attributes: dict[str, str] | UnsetType = UNSET


class Described(Details, kw_only=True):
    name: Name


class Row(Details, kw_only=True):
    """One item. The fields that have defaults are absent from a view without intervals."""

    rank: int | None
    item: str
    score: float
    se: float | None = None
    rating: float
    rating_low: float | None = None
    rating_high: float | None = None
    best_rank: int | None = None
    worst_rank: int | None = None
    p_top: float | None = None
    wins: float
    losses: float
    ties: float
    provisional: bool
    group: int


class Top(Struct):
    k: int
    probability: float | None
    settled: bool
    separation: float | None


class Effect(Struct):
    value: float
    se: float | None


class Drift(Struct):
    points: Annotated[float, Meta(description="By which a rating wanders in a year.")]
    newcomers: float | None


class Fit(Struct, kw_only=True):
    method: Literal["mle", "spectral", "rank-centrality"]
    link: str
    prior: float | None
    virtual_ties: float | None = None
    converged: bool
    iterations: int
    seconds: float
    effects: dict[str, Effect]
    dependence: Annotated[
        dict[str, float], Meta(description="The correlation of events that share each unit.")
    ] = {}
    reliability: float | None = None
    ties: Annotated[Effect | UnsetType | None, Meta(description="Davidson's log parameter.")] = (
        UNSET
    )
    drift: Drift | UnsetType | None = UNSET
    margins: Any = UNSET


class Covers(Struct, omit_defaults=True):
    """The options in use that say which events count and who gets a rank."""

    as_of: str | float | None = None
    since: str | float | None = None
    window: str | None = None
    half_life: str | None = None
    drift: str | float | None = None
    min_games: int | None = None
    active_within: str | None = None
    where: dict[str, list[str]] = {}
    excluded_voters: Annotated[int, Meta(description="How many the view leaves out.")] = 0


class Span(Struct):
    first: str | None
    last: str


class Published(Struct):
    board: str
    view: str
    version: Annotated[int, Meta(description="Grows with each ranking; 0 before the first.")]
    published_at: Time | None


class Ranking(Published, kw_only=True):
    events: float
    item_count: int
    covers: Covers = field(default_factory=Covers)
    span: Span | None = None
    top: Top
    fit: Fit
    notes: list[str]
    items: list[Row]
    total: Annotated[int, Meta(description="The rows that match.")]
    offset: Annotated[int | UnsetType, Meta(description="Of the page, with `around`.")] = UNSET
    title: Annotated[str | UnsetType, Meta(description="The board's, if it has one.")] = UNSET


class Entry(Details, kw_only=True):
    """An item that has a row has all of its fields too."""

    item: str
    rank: int | None
    hidden: bool


class ItemList(Published):
    items: list[Entry]
    total: int


class Record(Struct):
    wins: float
    losses: float
    ties: float


class Opponent(Record):
    opponent: str


class Point(Struct):
    time: Time
    rating: float
    rank: int | None


class Item(Published):
    item: Row
    opponents: list[Opponent]
    history: list[Point]
    reports_at: ReportsAt


class Cell(Record):
    a: str
    b: str
    probability: Annotated[float, Meta(description="That a beats b.")]


class Matchups(Published):
    items: list[str]
    cells: list[Cell]
    reports_at: ReportsAt


class Pair(Struct):
    a: str
    b: str


class Pairs(Struct):
    pairs: list[Pair]
    details: Annotated[dict[str, Details] | UnsetType, Meta(description="By item.")] = UNSET


class Voter(Struct):
    voter: str
    votes: float
    infit: float
    infit_z: float
    side_bias: float | None
    side_z: float | None
    favourite: str
    favourite_z: float
    excluded: bool


class Voters(Published):
    voters: list[Voter]
    total: int


class Items(Struct):
    items: list[Name | Described]


class Added(Struct):
    accepted: int


class DeadLetters(Struct):
    dead_letters: list[DeadLetter]
    overflowed: Annotated[int, Meta(description="Older dead letters that are no longer kept.")]


class Status(Struct):
    status: Literal["ok"]
