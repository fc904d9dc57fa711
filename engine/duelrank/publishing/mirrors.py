"""What a process keeps of the views that it reads, so that a request asks the store little."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property, partial

from duelrank.errors import quote
from duelrank.options import ViewOptions
from duelrank.publishing.audiences import PRIVATE, Seal, hidden_in
from duelrank.publishing.editions import MANIFEST, Chunk, Edition, Missing
from duelrank.publishing.heads import HEAD, Latest, unfitted
from duelrank.publishing.memory import Memory
from duelrank.publishing.versions import Version, Versions
from duelrank.storage.base import Store
from duelrank.storage.config import BoardConfig
from duelrank.storage.errors import NotFound

TABLE_BYTES, CHUNK_BYTES = 1 << 30, 256 << 20  # that a process keeps of tables, and of editions
VIEW_BYTES, ROW_BYTES = 200_000, 400  # about what each takes
TRUST_SECONDS = 1.0  # A store that went back in time can count up to the same figures again.


@dataclass
class Sight:
    """A view as one audience may see it, at one moment."""

    name: str  # of the publication that this audience reads
    source: Versions
    version: Version
    options: ViewOptions
    hidden: frozenset[str]
    title: str | None
    manifest: bytes | None
    open_edition: Callable[[bytes], Edition]

    @cached_property
    def edition(self) -> Edition | None:
        edition = self.open_edition(self.manifest) if self.manifest else None
        return edition if edition and edition.manifest.seal == self.version.latest.seal else None


@dataclass
class _Mirror:
    basis: object = None  # Nothing is kept of a deleted board, or from before a name was hidden.
    sources: dict[str, Versions] = field(default_factory=dict)  # by publication
    sights: dict[bool, tuple[object, float, Sight]] = field(default_factory=dict)  # by `operator`


class Mirrors:
    """Safe to share between threads. It serves one store."""

    def __init__(self) -> None:
        self._mirrors, self._chunks = Memory[_Mirror](TABLE_BYTES), Memory[Chunk](CHUNK_BYTES)

    def sight(self, store: Store, board: str, view: str, operator: bool) -> Sight:
        """As the store has it now. Raises NotFound and Missing."""
        progress, now = store.progress(board), time.monotonic()
        state = progress.revision, progress.publishes
        mirror = self._mirrors.get((board, view)) or _Mirror()
        seen = mirror.sights.get(operator)
        if seen and seen[0] == state and now - seen[1] < TRUST_SECONDS:
            return seen[2]
        sight = self._look(store, board, view, operator, mirror)
        mirror.sights[operator] = state, now, sight
        rows = sight.version.count * len(mirror.sources)
        self._mirrors.put((board, view), mirror, VIEW_BYTES + ROW_BYTES * rows)
        return sight

    def _look(self, store: Store, board: str, view: str, operator: bool, mirror: _Mirror) -> Sight:
        for name in (PRIVATE + view, view)[not operator :]:
            head, manifest = store.blobs(board, name, [HEAD, MANIFEST])
            if head is not None:
                break
        # Always after the data: an item may be hidden just before its first event arrives.
        config = store.config(board)
        options, wanted = options_of(config, view), Seal.of(config)
        hidden = hidden_from(config, options, operator)
        _, is_part, value = view.partition(":")
        if is_part and (head is None or value in hidden):
            raise _no_view(view)
        if mirror.basis != (config.id, wanted):
            mirror.basis, mirror.sources = (config.id, wanted), {}
        source = mirror.sources.setdefault(name, Versions(store, board, name))
        if head is None:
            version = Version(Latest(unfitted(board, view, options), seal=wanted), source)
        else:
            version = source.of(head)
        seal = version.latest.seal
        if seal.erased != wanted.erased or (seal != wanted and not operator):
            raise Missing("this ranking")
        edition = partial(Edition, store, board, name, chunks=self._chunks)
        return Sight(
            name, source, version, options, hidden, config.settings.title, manifest, edition
        )


def hidden_from(config: BoardConfig, options: ViewOptions, operator: bool) -> frozenset[str]:
    return frozenset(hidden_in([options] if operator else config.views.values()))


def options_of(config: BoardConfig, view: str) -> ViewOptions:
    """The options of a view, or of the view that a part VIEW:VALUE comes from. Raises NotFound."""
    name, is_part, _ = view.partition(":")
    options = config.views.get(name)
    if options is None or (is_part and not options.split):
        raise _no_view(view)
    return options


def _no_view(view: str) -> NotFound:
    return NotFound(f"this board has no view {quote(view)}")
