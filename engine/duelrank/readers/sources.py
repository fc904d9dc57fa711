"""Turn whatever a user passes into batches of tallies."""

import os
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import partial
from itertools import chain
from typing import Any

import polars as pl

from duelrank.errors import InputError, printable, quote
from duelrank.events.tallies import Tallies
from duelrank.options import BoardSettings, ViewOptions
from duelrank.readers.account import Account, Notes, RowError
from duelrank.readers.convert import Converter
from duelrank.readers.files import STDIN, read_file, read_records
from duelrank.readers.fixtures import Fixtures
from duelrank.readers.formats.frames import pandas_table, polars_table
from duelrank.readers.options import ReadOptions
from duelrank.readers.records import counted
from duelrank.readers.request import Request
from duelrank.readers.spellings import Spellings

Source = tuple[str, Callable[[Converter], Iterator[Tallies]]]


def read(
    data: Any,
    options: ReadOptions,
    settings: BoardSettings,
    view: ViewOptions,
    *,
    strict: bool = False,
    spellings: Spellings | None = None,
    headings: set[str] | None = None,
    notes: Notes | None = None,
    known: Iterable[str] = (),
    fixtures: Fixtures | None = None,
) -> Iterator[Tallies]:
    """Read paths, frames or event dicts, in their order. Raises InputError.

    A table's time or voter that cannot be read is left blank, unless the view uses it or `strict`
    is set. Calls that share `spellings` compare their names' case. `headings` gains those of
    each table. What was recognized and skipped goes to the logger `duelrank.readers`, at INFO, and
    to `notes`. `known` are the columns that the board has. `fixtures` gains the rows that have
    two sides and no result; an event dict may then be one of those.
    """
    if isinstance(data, Tallies):
        yield data
        return
    spellings, headings = (
        spellings or Spellings(options.case),
        set() if headings is None else headings,
    )
    request = Request(options, settings, view, strict, spellings, headings, set(known), fixtures)
    for name, batches in _sources(data):
        account = Account(name, options.skip_bad)
        try:
            yield from batches(converter := Converter(request, account))
            yield from converter.finish()
            account.close()
        except RowError:
            raise
        except (InputError, pl.exceptions.PolarsError) as error:
            cause = str(error).strip().partition("\n")[0]
            raise InputError(printable(f"{name}: {cause}")) from None
        if notes is not None:
            notes.update(account.notes)


def _sources(data: Any) -> Iterator[Source]:
    if source := _source(data):
        yield source
        return
    if isinstance(data, bytes) or not isinstance(data, Iterable) or hasattr(data, "read"):
        raise InputError(f"{quote(data)} is not a path, a frame or an iterable of event dicts")
    parts = iter([data] if isinstance(data, Mapping) else data)
    for first in parts:
        if _source(first) is None:
            yield "the data", partial(read_records, counted(chain([first], parts)), "dicts")
            return
        for part in chain([first], parts):
            yield from _sources(part)


def _source(data: Any) -> Source | None:
    if isinstance(data, str | os.PathLike):
        path = os.fsdecode(data)
        return "standard input" if path == STDIN else path, partial(read_file, path)
    if isinstance(data, pl.DataFrame | pl.LazyFrame):
        return "the frame", lambda converter: converter.convert(polars_table(data))
    pandas = sys.modules.get("pandas")  # Whoever has such a frame has imported it.
    if pandas and isinstance(data, pandas.DataFrame):
        return "the frame", lambda converter: converter.convert(pandas_table(data))
    return None
