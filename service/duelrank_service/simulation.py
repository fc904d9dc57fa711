"""A simulated arena, for the demo and for trying a deployment. Every name in it is invented."""

import math
import random
import time
import uuid
from collections.abc import Callable
from threading import Event

import msgspec

_FAMILIES = (
    "Albatross Basalt Cinder Dovetail Estuary Foxglove Gossamer Halyard Isobar Juniper "
    "Kestrel Lantern Marzipan Nettle Obsidian Parsnip Quillon Rosehip"
)
_SIZES = {"Max": 0.25, "Mini": -0.25}
CATEGORIES = ("code", "maths", "writing")
VOTERS = 12  # The last of them votes at random.
TIES = 0.1
DRIFT = 0.0005  # of a strength, in each of its games
BURST_SECONDS = 0.1


class Arena:
    """Items with hidden strengths, which differ by category and slowly drift."""

    def __init__(self, seed: int | None = None) -> None:
        # The strengths are the same in every run, so that several producers agree.
        world, self._random = random.Random(7), random.Random(seed)
        self._strengths: dict[str, dict[str, float]] = {}
        for family in _FAMILIES.split():
            base = world.gauss(0, 0.6)
            for size, bonus in _SIZES.items():
                strengths = {each: base + bonus + world.gauss(0, 0.3) for each in CATEGORIES}
                self._strengths[f"{family} {size}"] = strengths
        self._names = list(self._strengths)

    def event(self) -> dict[str, object]:
        luck = self._random
        (a, b), category = luck.sample(self._names, 2), luck.choice(CATEGORIES)
        voter = luck.randint(1, VOTERS)
        self._strengths[a][category] += luck.gauss(0, DRIFT)
        lead = (self._strengths[a][category] - self._strengths[b][category]) * (voter != VOTERS)
        chance = 1 / (1 + math.exp(-lead))
        ties = 4 * TIES * chance * (1 - chance)  # taken evenly from both sides
        winner = luck.choices(["a", "b", "tie"], [chance - ties / 2, 1 - chance - ties / 2, ties])
        return {
            "a": a,
            "b": b,
            "winner": winner[0],
            "voter": f"voter-{voter}",
            "tags": {"category": category},
            "event_id": uuid.uuid4().hex,  # So a burst can be sent again after a failure.
        }

    def lines(self, count: int) -> bytes:
        return msgspec.json.Encoder().encode_lines([self.event() for _ in range(count)])

    def play(
        self, send: Callable[[bytes], object], rate: float, events: int | None, stop: Event
    ) -> int:
        """Send NDJSON at `rate` events a second, until `stop` or `events`. Returns how many."""
        sent, owed, last = 0, 0.0, time.monotonic()
        while sent != events and not stop.wait(BURST_SECONDS):
            now = time.monotonic()
            owed, last = owed + rate * min(now - last, 1), now  # A stall is not made up for.
            if count := min(int(owed), 20_000, math.inf if events is None else events - sent):
                send(self.lines(int(count)))
                sent, owed = sent + int(count), owed % 1
        return sent
