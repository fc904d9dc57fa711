"""PrefLib's files of orders: soc, soi, toc and toi. What an order leaves out is absent from it."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from duelrank.errors import InputError, quote
from duelrank.events.columns import Column
from duelrank.readers.records import Batch, batched
from duelrank.readers.tables import Rows, Table, listed

_START = re.compile(rb"\s*(?:#.*+\s++)*?# ?(?:DATA TYPE|ALTERNATIVE NAME \d+):")
_ABOUT = re.compile(r"# ?(DATA TYPE|NUMBER VOTERS|ALTERNATIVE NAME (\d{1,9})):(.*)")
_GROUP = r"\s*+(?:\d{1,9}|\{\s*+\d{1,9}(?:\s*+,\s*+\d{1,9})*+\s*+\})\s*+"
_BALLOT = re.compile(rf"(\d{{1,18}})\s*:({_GROUP}(?:,{_GROUP})*+)")
_HEADER = ("order", "places", "count")


def is_preflib(start: bytes) -> bool:
    return bool(_START.match(start[:100_000]))


def preflib_table(blocks: Iterator[bytes]) -> Table:
    names: dict[int, str] = {}
    voters: list[int] = []  # how many the header says there are

    def ballots() -> Iterator[tuple[int, bytes]]:
        taken = set[str]()
        lines = (line.strip() for block in blocks for line in block.split(b"\n")[:-1])
        for number, line in enumerate(lines, 1):
            if not line.startswith(b"#"):
                yield from [(number, line)] if line else []
            elif about := _ABOUT.fullmatch(line.decode(errors="surrogateescape")):
                value = about[3].strip()
                if about[2]:  # Namesakes are different alternatives.
                    name = f"{value} ({about[2]})" if value in taken else value or about[2]
                    taken.add(names.setdefault(int(about[2]), name))
                elif about[1] == "NUMBER VOTERS":
                    voters.extend([int(value[:18])] if value.isdecimal() else [])
                elif value not in ("soc", "soi", "toc", "toi"):
                    raise InputError(
                        f"PrefLib's type {quote(value)} holds no orders; use soc, soi, toc or toi"
                    )

    def read(wanted: Mapping[str, int]) -> Iterator[Rows]:
        counted, whole = 0, True
        for batch in batched(ballots()):
            columns, faults = _columns(batch, names)
            counted, whole = counted + sum(filter(None, columns[2])), whole and not faults
            chosen: dict[str, Column] = {name: columns[k] for name, k in wanted.items()}
            yield Rows(chosen, len(batch[0]), listed("line", batch[0]), faults)
        if whole and voters and counted < voters[0]:
            raise InputError(
                f"it has {counted:,} voters and its NUMBER VOTERS is {voters[0]:,}, so it seems to "
                "be cut short; if not, correct that line"
            )

    return Table(_HEADER, read)


def _columns(batch: Batch, names: Mapping[int, str]) -> tuple[list[list[Any]], dict[int, str]]:
    rows: list[tuple[Any, ...]] = []
    faults = {}
    for row, line in enumerate(batch[1]):
        try:
            rows.append(_ballot(line.decode(errors="replace"), names))
        except InputError as error:
            rows.append((None, None, None))
            faults[row] = str(error)
    return list(map(list, zip(*rows, strict=True))), faults


def _ballot(line: str, names: Mapping[int, str]) -> tuple[list[str], list[int], int]:
    if not (found := _BALLOT.fullmatch(line)):
        raise InputError(f"{quote(line)} is not a count and an order, such as 3: 2,{{1,4}},3")
    order, places = [], []
    for place, group in enumerate(re.findall(r"\{[^}]*\}|\d+", found[2]), 1):
        for alternative in map(int, group.strip("{}").split(",")):
            if alternative not in names:
                raise InputError(f"alternative {alternative} has no ALTERNATIVE NAME line")
            order.append(names[alternative])
            places.append(place)
    return order, places, int(found[1])
