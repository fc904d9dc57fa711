"""What became of the rows that were read: for standard error, and for a ranking's notes."""

import logging
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from duelrank.errors import InputError, printable
from duelrank.events.sieve import BLANK, Verdict

#: Says at INFO what was recognized and skipped. The command line shows it on stderr.
log = logging.getLogger("duelrank.readers")

UNREADABLE = "unreadable"
SHOWN = 5  # unreadable rows that are named when they are skipped
REMARKS = 20  # in a ranking's notes


class RowError(InputError):
    """An unreadable row. The message starts with its source and place."""


@dataclass
class Notes:
    """What was skipped or guessed in any number of sources. It names no item and no file."""

    skipped: Counter[str] = field(default_factory=Counter)
    remarks: dict[str, str] = field(default_factory=dict)  # by subject, so that each is made once

    def update(self, other: "Notes") -> None:
        self.skipped += other.skipped
        self.remarks = dict([*(self.remarks | other.remarks).items()][:REMARKS])

    def sentences(self) -> list[str]:
        if not (self.skipped or self.remarks):
            return []
        skipped = Counter({kind: n for kind, n in self.skipped.items() if n and kind != BLANK})
        said = [*([_skipped(skipped)] if skipped else []), *self.remarks.values()]
        return [printable(f"{text[0].upper()}{text[1:]}.") for text in said]


class Account:
    """What became of one source's rows."""

    def __init__(self, source: str, skip_bad: bool) -> None:
        self.source, self._skip_bad = source, skip_bad
        self.layout, self.counted, self.notes = "", 0, Notes()
        self.unit = "row"  # of what is `counted`
        self.sound = 0  # rows that were read well, which for contests are more than are counted
        self._first_fault = ""
        self._details: dict[str, str] = {}

    def remark(self, subject: str, text: str, detail: str = "") -> None:
        """The `detail` may show a cell, so it is left out of the notes."""
        self.notes.remarks.setdefault(subject, text)
        self._details.setdefault(subject, f" ({detail})" if detail else "")

    def enter(self, verdicts: list[Verdict], place: Callable[[int], str]) -> None:
        """Count the rows that do not count. Raises RowError."""
        if not verdicts:
            return
        skipped, faults = self.notes.skipped, []
        for rows, cause, idle in verdicts:
            if idle:
                skipped[idle] += int(rows.sum())
            else:
                faults += [(row, cause) for row in np.flatnonzero(rows)[:SHOWN].tolist()]
        for row, cause in sorted(faults, key=lambda each: each[0])[
            : max(0, SHOWN - skipped[UNREADABLE])
        ]:
            fault = printable(f"{place(row)}: {cause(row)}")
            if not self._skip_bad:
                raise RowError(
                    f"{printable(self.source)}, {fault}. Correct it, or leave such rows out with "
                    "--skip-bad"
                )
            self._first_fault = self._first_fault or fault
            log.info("skipped %s, %s", self.source, fault)
        skipped[UNREADABLE] += sum(int(each.rows.sum()) for each in verdicts if not each.idle)

    def close(self) -> None:
        """Raises InputError."""
        if (bad := self.notes.skipped[UNREADABLE]) > (good := max(self.counted, self.sound)):
            raise InputError(
                f"--skip-bad would leave out most rows, {bad:,} of {bad + good:,}, so the "
                f"rest would mislead. The first is {self._first_fault}"
            )
        if self.layout:
            log.info("%s: %s as %s", self.source, _rows(self.counted, self.unit), self.layout)
        if skipped := +self.notes.skipped:
            log.info("%s: %s", self.source, _skipped(skipped))
        for subject, remark in self.notes.remarks.items():
            log.info("%s: %s%s", self.source, remark, self._details[subject])


def _skipped(kinds: Counter[str]) -> str:
    each = ", ".join(f"{count:,} {kind}" for kind, count in kinds.items())
    return f"skipped {_rows(kinds.total())}: {each}"


def _rows(count: int, unit: str = "row") -> str:
    return f"{count:,} {unit}{'s' * (count != 1)}"
