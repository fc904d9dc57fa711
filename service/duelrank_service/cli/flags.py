"""Make command-line flags from declared options, so that no option is written twice."""

import inspect
from collections.abc import Callable, Collection
from functools import wraps
from typing import Annotated, Any

import msgspec
import msgspec.inspect as types
import typer

from duelrank.errors import OptionError, quote
from duelrank.options import Declared

Command = Callable[..., None]


def flags(
    argument: str,
    kind: type[Declared],
    panel: str,
    env: bool = False,
    without: Collection[str] = (),
) -> Callable[[Command], Command]:
    """Give a command one flag for each field of `kind`, except for those in `without`.

    The command gets those that were given as a dict, in its parameter `argument`. A list takes
    the flag repeated, and a mapping takes it repeated as KEY=VALUE; a repeated key has a list of
    values. With `env`, a flag that is absent is read from the variable DUELRANK_NAME.
    """
    info = types.type_info(kind)
    assert isinstance(info, types.StructType)
    fields = {
        field.name: _Flag(field, panel, env) for field in info.fields if field.name not in without
    }

    def decorate(command: Command) -> Command:
        @wraps(command)
        def gathered(**given: Any) -> None:
            values = {name: given.pop(name) for name in fields}
            chosen = {n: fields[n].read(value) for n, value in values.items() if value is not None}
            command(**given, **{argument: chosen})

        signature = inspect.signature(command)
        own = [each for name, each in signature.parameters.items() if name != argument]
        parameters = [*own, *(flag.parameter for flag in fields.values())]
        gathered.__signature__ = signature.replace(parameters=parameters)  # type: ignore[attr-defined]
        gathered.__annotations__ = {each.name: each.annotation for each in parameters}
        return gathered

    return decorate


class _Flag:
    def __init__(self, field: types.Field, panel: str, env: bool) -> None:
        assert isinstance(field.type, types.Metadata)
        self.name, self.shape = "--" + field.name.replace("_", "-"), field.type.type
        if isinstance(self.shape, types.UnionType):
            self.shape = self.shape.types[0]
        annotation: Any = str | None
        metavar = None
        match self.shape:
            case types.BoolType():
                annotation = bool | None
            case types.IntType() | types.FloatType():
                metavar = "NUMBER"
            case types.DictType():
                annotation, metavar = list[str] | None, "KEY=VALUE"
            case types.VarTupleType():
                annotation = list[str] | None
            case types.LiteralType(values=values):
                metavar = "|".join(map(str, values))
        shown = field.default not in (None, (), msgspec.NODEFAULT) and annotation != bool | None
        default = field.default
        option = typer.Option(
            help=(field.type.extra_json_schema or {})["description"],
            metavar=metavar,
            show_default=(", ".join(default) if isinstance(default, tuple) else str(default))
            if shown
            else False,
            rich_help_panel=panel,
            envvar=f"DUELRANK_{field.name.upper()}" if env else None,
            show_envvar=False,
        )
        self.parameter = inspect.Parameter(
            field.name,
            inspect.Parameter.KEYWORD_ONLY,
            default=None,
            annotation=Annotated[annotation, option],
        )

    def read(self, value: Any) -> Any:
        if isinstance(self.shape, types.DictType):
            for pair in value:
                if "=" not in pair:
                    raise OptionError(f"{self.name} takes KEY=VALUE, not {quote(pair)}")
            values: dict[str, list[str]] = {}
            for key, each in (pair.split("=", 1) for pair in dict.fromkeys(value)):
                values.setdefault(key, []).append(each)
            return {key: each if len(each) > 1 else each[0] for key, each in values.items()}
        if isinstance(self.shape, types.VarTupleType):
            return [each for each in value if each]  # An empty value gives an empty list.
        return value
