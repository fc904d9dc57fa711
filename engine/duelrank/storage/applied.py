"""Apply what has changed in a settings file since it was last applied, and nothing else."""

from collections.abc import Mapping
from dataclasses import dataclass
from hashlib import sha256
from typing import Any

import msgspec
from msgspec.structs import replace

from duelrank.ledger.erasure import Options, without_tokens
from duelrank.options import BoardSettings, ViewOptions
from duelrank.storage.config import Applied, BoardConfig

Entries = Mapping[str, Any]  # checked options, only those that the file names


@dataclass(frozen=True)
class BoardEntries:
    """What a settings file says of one board."""

    settings: Entries
    views: Mapping[str, Entries]
    discard: bool  # It consents to losing detail.

    def applied_to(self, config: BoardConfig) -> BoardConfig:
        """Raises OptionError."""
        last = config.applied
        salt = last.salt if last else config.id  # A restored board has another id.
        views = {name: _digests(salt, entries) for name, entries in self.views.items()}
        now = Applied(salt, _digests(salt, self.settings), views)
        settings, options = config.settings, {}
        if last:
            settings = _changed(settings, self.settings, last.settings, now.settings)
        for name, entries in self.views.items():
            held = config.views.get(name)
            if held is not None and last and name in last.views:
                options[name] = _changed(held, entries, last.views[name], views[name])
            elif held is None or (name == "default" and without_tokens(held) == ViewOptions()):
                options[name] = ViewOptions.parse(entries)
            elif last:  # The file has gained a view that was made over HTTP.
                options[name] = _changed(held, entries, {}, views[name])
            else:  # Nothing says which is newer, so the store stands; but it must not show more.
                hidden = dict.fromkeys([*held.hidden, *entries.get("hidden", ())])
                options[name] = replace(held, hidden=tuple(hidden))
        return replace(config.changed(settings, options), applied=now)

    def differences(self, config: BoardConfig) -> dict[str | None, list[str]]:
        """The options in which the store differs: for each view, and under None for the board."""
        settings = without_tokens(config.settings)
        found: dict[str | None, list[str]] = {
            None: [
                name for name, value in self.settings.items() if getattr(settings, name) != value
            ]
        }
        for view, entries in self.views.items():
            held, wanted = without_tokens(config.views[view]), ViewOptions.parse(entries)
            fields = held.__struct_fields__
            found[view] = [name for name in fields if getattr(held, name) != getattr(wanted, name)]
        return {place: names for place, names in found.items() if names}


def entries_of(options: BoardSettings | ViewOptions, given: Entries) -> Entries:
    return {name: getattr(options, name) for name in given}


def _digests(salt: str, entries: Entries) -> dict[str, str]:
    encoded = {k: msgspec.json.encode([salt, v], order="sorted") for k, v in entries.items()}
    return {name: sha256(data).hexdigest()[:20] for name, data in encoded.items()}


def _changed(held: Options, entries: Entries, last: dict[str, str], now: dict[str, str]) -> Options:
    """An entry that has left the file returns to its default."""
    changes = {name: entries.get(name) for name in last | now if last.get(name) != now.get(name)}
    return without_tokens(held).patched(changes)
