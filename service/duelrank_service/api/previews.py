"""How a results file is read, for an organiser to check before it is stored."""

from typing import Annotated

from msgspec import Meta, Struct


class Sample(Struct):
    sides: Annotated[list[list[str]], Meta(description="The members of each side.")]
    places: Annotated[list[int | None], Meta(description="From 1. Equal places are a tie.")]
    weight: float
    day: str | None
    voter: str | None


class Preview(Struct, kw_only=True):
    problem: Annotated[str | None, Meta(description="Why the file cannot be read so.")] = None
    headings: list[str] = []
    layout: str = ""
    notes: list[str] = []
    events: float = 0
    item_count: int = 0
    first_day: str | None = None
    last_day: str | None = None
    samples: list[Sample] = []
