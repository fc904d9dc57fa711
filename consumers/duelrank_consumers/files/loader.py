"""Load files into a board.

1. Read and check every file, so that a bad row stops the run before anything is written.
2. Find how many of a file's first rows the board has.
3. Commit the rest in batches, each with the position after it. A second run resumes there.
"""

import logging
import math
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from tempfile import TemporaryFile
from typing import TypeVar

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
from duelrank_consumers.files.history import PREFIX, REMEMBERED, History, Loaded

log = logging.getLogger(__name__)

TURN = "files"  # Every commit moves this position, so that two loads cannot both take new rows.
LONGEST_PAUSE = 2.0

Result = TypeVar("Result")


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
    wanted, view, spellings = planned.settings, _all_views(planned), Spellings(options.case)
    known = [*(TAG + name for name in view.tags), *(FEATURE + name for name in view.features or ())]
    with TemporaryFile() as spool:
        contents = []
        for path in paths:
            batches = read(
                path, options, wanted, view, strict=True, spellings=spellings, known=known
            )
            name = None if path == STDIN else _full_path(path)
            contents += contents_of(name, batches, spool)
        config = _patiently(lambda: store.create(board, wanted))
        if replace:
            config = _empty(store, board, config, contents, force)
        return sum(_load(store, board, config, content, separate) for content in contents)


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


def _load(store: Store, board: str, config: BoardConfig, content: Content, separate: bool) -> int:
    added = 0
    while content.rows:
        positions = _patiently(lambda: store.positions(board))
        history = History(positions)
        if history.holds(content):
            break
        key = history.key_for(content, separate)
        loaded = history.files.get(key, Loaded())
        seen = _seen(store, board, config, content)
        try:
            with track("Loading", content.rows - loaded.rows) as advance:
                for tallies, digest in content.after(loaded.rows):
                    loaded = _moved(loaded, content, tallies, digest, seen)
                    new = {key: msgspec.json.encode(loaded).decode(), TURN: random_id()}
                    moves = {name: Move(positions.get(name), to) for name, to in new.items()}
                    delta = _delta(tallies, config.settings)
                    commit = Commit(random_id(), delta, moves, board_id=config.id)
                    _patiently(lambda commit=commit: store.commit(board, commit))  # type: ignore[misc]
                    positions |= new
                    added += tallies.size
                    advance(tallies.size)
            break
        except Fenced:
            if _patiently(lambda: store.config(board)).id != config.id:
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


def _seen(store: Store, board: str, config: BoardConfig, content: Content) -> SeenIds:
    """The ids that the board has, so that a file's weight leaves out the rows that repeat one."""
    seen = SeenIds(config.settings.dedupe_window)
    if content.has_ids:
        seen.admit(_patiently(lambda: read_ledger(store, board)).snapshot().ids)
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
