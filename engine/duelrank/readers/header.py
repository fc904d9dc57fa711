"""Find columns in a header, under the names that `--column` gives them."""

from collections.abc import Collection, Iterable, Sequence

from duelrank import limits
from duelrank.errors import InputError, OptionError, quote
from duelrank.events.declaration import check_parts
from duelrank.events.fields import OWN, dimension, field_key, key
from duelrank.events.paths import inside
from duelrank.events.tallies import FEATURE, TAG
from duelrank.options import ViewOptions
from duelrank.readers.options import ReadOptions

HOW = (
    "Name the columns with --column: a=COLUMN, b=COLUMN and either winner=COLUMN, or a_score and "
    "b_score, or a_wins and b_wins; or winner=COLUMN and loser=COLUMN; or order=COLUMN; or, "
    "with a row for each participant, contest=COLUMN, item=COLUMN and place=COLUMN or score=COLUMN"
)


class Header:
    """A header's columns by key, where `--column FIELD=PATH` renames PATH to FIELD."""

    def __init__(
        self, header: Sequence[str], objects: Collection[str], options: ReadOptions
    ) -> None:
        self.header, self._objects = header, objects
        self._names: dict[str, list[str]] = {}
        deeper = ["score.ft.0", "score.ft.1"] if "score.ft" in header else []
        for name in (*header, *deeper):
            if name not in objects or name in ("weight", "retract", "event_id"):
                self._names.setdefault(field_key(name), []).append(name)
        mapped = {f: p if isinstance(p, str) else p[0] for f, p in options.column.items()}
        self.dropped = {field_key(field) for field, path in mapped.items() if not path}
        self.chosen = {field_key(f): self.named(path) for f, path in mapped.items() if path}
        self._parts = {
            field_key(field): list(map(self.named, paths[1:]))
            for field, paths in options.column.items()
            if not isinstance(paths, str) and paths[1:]
        }
        #: For each field that was found, its further columns.
        self.parts: dict[str, list[str]] = {}
        self._unused = {field_key(f): f for f in mapped if mapped[f]}
        self._free = {
            name: paths
            for name, paths in self._names.items()
            if name not in self.dropped and not set(paths) & set(self.chosen.values())
        } | {name: [path] for name, path in self.chosen.items()}

    def __str__(self) -> str:
        names = [quote(name.strip()) for name in self.header[:101] if name.strip()]
        return f"the columns {', '.join(names[:100])}" + " and more" * (len(names) > 100)

    def has(self, keys: Iterable[str]) -> bool:
        return all(map(self._free.__contains__, keys))

    def path(self, key: str) -> str:
        return self._free[key][0]

    def mapped(self, keys: Iterable[str]) -> int:
        return sum(each in self.chosen for each in keys)

    def join(self, key: str, others: Iterable[str]) -> None:
        """Whichever field is found under this key has those columns too."""
        self._parts[key] = list(map(self.path, others))

    def find(self, fields: Sequence[str], spellings: Iterable[Sequence[str]]) -> dict[str, str]:
        """The columns of the first spelling that is present. The user's own come first."""
        present = list(filter(self.has, spellings))
        if not present or (key(fields[0]) in self.dropped and "loser" not in fields):
            return {}
        keys = max(present, key=self.mapped)
        for each in keys:
            self._unused.pop(each, None)
            if len(self._free[each]) > 1 and not dimension(fields[0]):
                name = quote(self.path(each))
                raise InputError(f"two columns are called {name}; rename one, or use --column")
        for field, each in zip(fields, keys, strict=True):
            if each in self._parts:
                check_parts(field, field, ["", *self._parts[each]])
                self.parts[field] = self._parts[each]
        return {field: self.path(each) for field, each in zip(fields, keys, strict=True)}

    def tags_and_features(self, view: ViewOptions) -> dict[str, str]:
        found = {name: each[0] for name, each in self._free.items() if OWN.fullmatch(name)}
        for prefix, names in ((TAG, view.tags), (FEATURE, view.features or ())):
            whole = prefix[:-1] + "s"
            spread = any(name.startswith(whole + ".") for name in self.header)
            if whole in self.chosen:
                found[whole] = self.chosen[whole]
            elif whole in self._objects and not spread and whole not in self.dropped:
                found[whole] = whole
            for name in names:
                if prefix + name not in found and field_key(name) in self._names:
                    found[prefix + name] = self.named(name)
            if sum(name.startswith(prefix) for name in found) > limits.BATCH_DIMENSIONS:
                raise InputError(f"there are over {limits.BATCH_DIMENSIONS} {whole}")
        for name in found:
            check_parts(name, name, ["", *self._parts.get(name, ())])
            self._unused.pop(name, None)
        return found

    def check_all_used(self, further: Iterable[str]) -> None:
        for field in self._unused.values():
            raise OptionError(
                f"--column {quote(field)} is not a field of this layout. {HOW}. "
                f"Further fields are {', '.join(further)}, tag:NAME and feature:NAME"
            )

    def named(self, path: str) -> str:
        if path not in self.header and field_key(path) in self._names:
            return self._names[field_key(path)][0]
        if not any(inside(path, name) for name in self.header):
            raise InputError(f"{quote(path)} is not among {self}; check --column and --only")
        return path
