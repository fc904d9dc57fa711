"""Load files into a board.

1. Read and check every file, so that a bad row stops the run before anything is written.
2. Find how many of a file's first rows the board has.
3. Commit the rest in batches, each with the position after it. A second run resumes there.
"""

import logging
import math
import time
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from pathlib import Path
from tempfile import TemporaryFile
from typing import Protocol, TypeVar

import msgspec

from duelrank.errors import InputError, OptionError
from duelrank.events.tallies import FEATURE, TAG, Tallies
from duelrank.ledger.ledger import Ledger
from duelrank.ledger.seen import SeenIds
from duelrank.options import BoardSettings, ViewOptions
from duelrank.progress import track
from duelrank.readers.files import STDIN
from duelrank.readers.options import ReadOptions
from duelrank.readers.sources import read
from duelrank.readers.spellings import Spellings
from duelrank.storage.base import (
    BoardConfig,
    Checkpoint,
    Commit,
    Fenced,
    Move,
    NotFound,
    Store,
    Unavailable,
    check_name,
)
from duelrank.storage.contents import pack_snapshot
from duelrank.storage.format import pack_tallies
from duelrank.storage.log import random_id
from duelrank.storage.replica import read_ledger
from duelrank_consumers.files.content import Content, contents_of, landmarks
from duelrank_consumers.files.history import PREFIX, REMEMBERED, Changed, History, Loaded

log = logging.getLogger(__name__)

TURN = "files"  # Every commit moves this position, so that two loads cannot both take new rows.
LONGEST_PAUSE = 2.0

Result = TypeVar("Result")


class Asking(Protocol):
    """How a call is made to a store that may be away."""

    def __call__(self, call: Callable[[], Result]) -> Result: ...


def load(
    store: Store,
    board: str,
    paths: Sequence[str],
    options: ReadOptions,
    settings: dict[str, object] | None = None,
    *,
    separate: bool = False,
    replace: bool = False,
    force: bool = False,
) -> int:
    """Add the rows that the board does not have yet, and return their number.

    `settings` create the board. With `separate`, a file is new unless exactly it was loaded.
    With `replace`, the board is emptied first, which takes `force` if it holds anything else.
    """
    planned = _plan(store, check_name(board, "board"), settings or {})
    spellings = Spellings(options.case)
    with TemporaryFile() as spool:
        contents = []
        for path in paths:
            full = None if path == STDIN else _full_path(path)
            batches = _read(path, options, planned, spellings)
            contents += contents_of(full, full or "standard input", batches, spool)
        config = _patiently(lambda: store.create(board, planned.settings))
        if replace:
            config = _empty(store, board, config, contents, force)
        return sum(_load(store, board, config, each, separate, _patiently) for each in contents)


def load_upload(store: Store, board: str, path: str, options: ReadOptions) -> int:
    """As `load`, for a caller that cannot wait for the store. The path is not remembered."""
    try:
        config = store.config(board)
        with TemporaryFile() as spool:
            batches = _read(path, options, config, Spellings(options.case))
            contents = contents_of(None, "an uploaded file", batches, spool)
            return sum(_load(store, board, config, each, False, _once) for each in contents)
    except Unavailable as error:
        raise Unavailable(
            f"{error}. Board {board} may have a part of the file; add the same file to it again"
        ) from None
    except Changed:
        raise InputError(
            "this file has rows that the board has, but earlier rows changed or other columns "
            "are read. Start a new board from it, or use duelrank load --replace"
        ) from None
    except InputError as error:
        raise InputError(str(error).replace(path, "the file")) from None


def _read(
    path: str, options: ReadOptions, config: BoardConfig, spellings: Spellings
) -> Iterable[Tallies]:
    view = _all_views(config)
    known = [*(TAG + name for name in view.tags), *(FEATURE + name for name in view.features or ())]
    return read(path, options, config.settings, view, strict=True, spellings=spellings, known=known)


def _full_path(path: str) -> str:
    return str(Path(path).resolve()).encode(errors="backslashreplace").decode()


def _plan(store: Store, board: str, given: dict[str, object]) -> BoardConfig:
    """The board as it is, or as it will be created."""
    try:
        stored = _patiently(lambda: store.config(board))
    except NotFound:
        return BoardConfig(BoardSettings.parse(given), {})
    if BoardSettings.parse(msgspec.structs.asdict(stored.settings) | given) != stored.settings:
        raise OptionError(
            f"board {board} exists with other settings; leave out "
            f"{', '.join('--' + name.replace('_', '-') for name in given)}, or use another board"
        )
    return stored


def _all_views(config: BoardConfig) -> ViewOptions:
    """A view that names every tag and feature that the board's views do."""
    views = config.views.values()
    features = [name for view in views for name in view.features or ()]
    where: dict[str, list[str]] = {tag: [] for view in views for tag in view.tags}
    return ViewOptions(where=where, features=(*features, "advantage") if features else None)


def _load(
    store: Store, board: str, config: BoardConfig, content: Content, separate: bool, ask: Asking
) -> int:
    added = 0
    while content.rows:
        positions = ask(lambda: store.positions(board))
        history = History(positions)
        if history.holds(content):
            break
        key = history.key_for(content, separate)
        loaded = history.files.get(key, Loaded())
        seen = _seen(store, board, config, content, ask)
        try:
            with track("Loading", content.rows - loaded.rows) as advance:
                for tallies, digest in content.after(loaded.rows):
                    loaded = _moved(loaded, content, tallies, digest, seen)
                    new = {key: msgspec.json.encode(loaded).decode(), TURN: random_id()}
                    moves = {name: Move(positions.get(name), to) for name, to in new.items()}
                    delta = _delta(tallies, config.settings)
                    commit = Commit(random_id(), delta, moves, board_id=config.id)
                    ask(partial(store.commit, board, commit))
                    positions |= new
                    added += tallies.size
                    advance(tallies.size)
            break
        except Fenced:
            if ask(lambda: store.config(board)).id != config.id:
                raise
    name, before = content.name, content.rows - added
    already = f"; {before:,} were loaded before" * bool(before)
    log.info("%s: added %s rows to board %s%s", name, f"{added:,}", board, already)
    return added


def _delta(tallies: Tallies, settings: BoardSettings) -> bytes:
    """Stamps come after the fingerprints, so that a file is still known on another day."""
    if settings.stamp_time:
        tallies = tallies.stamped(int(time.time()))
    return pack_tallies(tallies.keeping(settings).merged())


def _seen(store: Store, board: str, config: BoardConfig, content: Content, ask: Asking) -> SeenIds:
    """The ids that the board has, so that a file's weight leaves out the rows that repeat one."""
    seen = SeenIds(config.settings.dedupe_window)
    if content.has_ids:
        seen.admit(ask(lambda: read_ledger(store, board)).snapshot().ids)
    return seen


def _moved(
    loaded: Loaded, content: Content, tallies: Tallies, digest: str, seen: SeenIds
) -> Loaded:
    rows = seen.without_repeats(tallies)
    paths = [path for path in loaded.paths if path != content.path]
    versions = [*loaded.versions, digest] if digest == content.digest else loaded.versions
    return Loaded(
        rows=loaded.rows + tallies.size,
        digest=digest,
        weight=loaded.weight + float(rows["weight"].sum() if "weight" in rows else len(rows)),
        paths=[*paths, content.path][-REMEMBERED:] if content.path else paths,
        versions=versions[-REMEMBERED:],
        landmarks=loaded.landmarks[:4] + landmarks(tallies),
    )


def _empty(
    store: Store, board: str, config: BoardConfig, contents: list[Content], force: bool
) -> BoardConfig:
    """Swap the board for an empty one with the same settings and views, in one step."""
    if not force:
        _check_nothing_else(store, board, contents)
    config = msgspec.structs.replace(config, id=random_id())
    empty = pack_snapshot(Ledger(config.settings).snapshot())
    _patiently(lambda: store.install(board, Checkpoint(config, {}, [], 0), empty, overwrite=True))
    return config


def _check_nothing_else(store: Store, board: str, contents: list[Content]) -> None:
    positions = _patiently(lambda: store.positions(board))
    history = History(positions)
    given = {key for each in contents for key in history.related_to(each)}
    given |= {key for each in contents for key in history.continued_by(each)}
    others = [str(each) for key, each in history.files.items() if key not in given]
    frames = _patiently(lambda: read_ledger(store, board)).tallies().frames
    held = sum(float(frame["weight"].sum()) for frame in frames)
    from_files = sum(each.weight for each in history.files.values())
    streams = any(not key.startswith(PREFIX) and key != TURN for key in positions)
    if streams or not math.isclose(held, from_files, rel_tol=1e-12, abs_tol=1e-6):
        raise InputError(
            f"--replace empties board {board}, which seems to hold events that came from no file. "
            "Load into another board, or add --force to drop them"
        )
    if others:
        raise InputError(
            f"--replace empties board {board}, which also holds {', '.join(others)}. "
            "Name those files too, or add --force to drop their rows"
        )


def _once(call: Callable[[], Result]) -> Result:
    return call()


def _patiently(call: Callable[[], Result]) -> Result:
    """Repeat a call until the store takes it. A repeated commit is applied once."""
    pause, said = 0.05, None
    while True:
        try:
            return call()
        except Unavailable as error:
            if str(error) != said:
                log.warning("waiting: %s. If you interrupt, the same command resumes.", error)
            said = str(error)
        time.sleep(pause)
        pause = min(2 * pause, LONGEST_PAUSE)
