"""The intake for streams, where an event's meaning depends only on itself and the options."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, get_args

import numpy as np
import polars as pl

from duelrank.events.columns import Column, Ints, take
from duelrank.events.declaration import declare
from duelrank.events.mapping import Mapped
from duelrank.events.numbers import Numbers
from duelrank.events.sieve import LABELLED, UNCOUNTED, Sieve, Verdict
from duelrank.events.tallies import Tallies
from duelrank.events.times import Times
from duelrank.events.validator import Checked, Validator
from duelrank.events.winners import Winners
from duelrank.options import Dimension, StreamOptions
from duelrank.readers.formats.envelope import MESSAGE, Envelopes
from duelrank.readers.formats.messages import Decoded, decode


class Rejection(NamedTuple):
    message: int  # its index, from 0
    line: int  # in that message, from 1; in an array, the element's place
    cause: str
    record: Any  # that line's bytes, or the message as it was given


@dataclass(frozen=True)
class Taken:
    tallies: Tallies  # in the order of the messages, and neither rounded nor merged
    messages: Ints  # the index of the message that each row came from, and then each line-up
    rejections: list[Rejection]  # in order
    passed: Ints  # the message of each record that `only` or a label `skip` left out

    @property
    def passed_over(self) -> int:
        return len(self.passed)


class Stream:
    """Reads batches of messages. It keeps nothing between them, so threads may share it.

    Fields outside `keep`, the board's setting, are not read. Raises OptionError.
    """

    def __init__(
        self, options: StreamOptions | None = None, keep: Collection[str] = get_args(Dimension)
    ) -> None:
        options = options or StreamOptions()
        self._fields = fields = declare(options.column, options.label, options.allowed, keep)
        self._validator = Validator(
            fields,
            Numbers(options.decimal, learn=False),
            Times(options.date_order, learn=False),
            Winners(fields, one_way=False),
        )
        self._paths = [path for path in fields.wanted if not path.startswith(MESSAGE)]
        #: Whether a path names a message's key, headers or timestamp.
        self.needs_envelopes = len(self._paths) < len(fields.wanted)

    def read(
        self,
        messages: Sequence[Any],
        arrival: float,
        *,
        envelopes: Envelopes | None = None,
        stamps: int | Sequence[int] | None = None,
        arrays: bool = False,
        known: Collection[str] = (),
    ) -> Taken:
        """Read messages. No message's content makes this raise.

        A message is bytes that hold one JSON object or one on each line, a dict, or None for a
        tombstone. With `arrays`, it may also be a JSON array of objects.
        `arrival` is the present in Unix seconds. Untimed events get `stamps`: one time, or one
        for each message.
        `known` are the board's columns, such as `tag:kind`; a flood of new names never displaces
        them.
        """
        decoded, fields = decode(messages, self._paths, arrays), self._fields

        def source(path: str) -> Column | None:
            if not path.startswith(MESSAGE):
                return decoded.at(path)
            column = envelopes.at(path) if envelopes else None
            return None if column is None else take(column, decoded.message)

        mapped = fields.apply(source, len(decoded.message))
        message, sieve = decoded.message[mapped.records], Sieve(len(mapped.records))
        sieve.refuse_undecoded(mapped.faults)
        checked = self._validator.check(mapped.columns, sieve, arrival)
        if (
            stamps is not None and not fields.change
        ):  # A stamp would keep a row from its retraction.
            _stamp(checked, np.broadcast_to(np.asarray(stamps, np.int64), len(messages))[message])
        keep, verdicts = sieve.settle()
        tallies, origins = checked.tallies(keep, known)
        rejections, passed = self._outcasts(decoded, mapped, verdicts)
        return Taken(tallies, message[origins], rejections, passed)

    def _outcasts(
        self, decoded: Decoded, mapped: Mapped, verdicts: list[Verdict]
    ) -> tuple[list[Rejection], Ints]:
        """The rejections, and the message of each record that was passed over."""
        rejections = [Rejection(k, line, why, text) for k, line, text, why in decoded.faults]
        previous, skipped = mapped.columns.get("previous"), np.zeros(len(mapped.records), np.bool_)
        for rows, cause, idle in mapped.never_counted(verdicts):
            for row in np.flatnonzero(rows).tolist():
                old = previous is not None and previous[row]
                if idle in (LABELLED, UNCOUNTED):
                    skipped[row] = True
                else:
                    message, line, record = decoded.place(mapped.records[row])
                    why = f"the old row: {cause(row)}" if old else cause(row)
                    rejections.append(Rejection(message, line, why, record))
        passed = decoded.message[:0]
        if verdicts or self._fields.only or self._fields.change:
            passed = np.delete(decoded.message, mapped.records[~skipped])
        if self._fields.change:  # A tombstone follows each delete, which has retracted the row.
            tombstones = [each.message for each in rejections if each.record is None]
            passed = np.append(passed, np.array(tombstones, passed.dtype))
            rejections = [each for each in rejections if each.record is not None]
        return sorted(rejections, key=lambda each: each[:2]), passed


def _stamp(checked: Checked, stamps: Ints) -> None:
    given, times = checked.details.get("time"), pl.Series(stamps)
    checked.details["time"] = times if given is None else given.fill_null(times)
