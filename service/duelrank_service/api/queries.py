"""A misspelt query parameter is an error, since ignoring it would answer another question."""

from collections.abc import Iterator

from fastapi import Request
from fastapi.dependencies.models import Dependant

from duelrank.errors import InputError, nearest, quote


async def refuse_unknown_query(request: Request) -> None:
    if not request.query_params:
        return
    known = list(_parameters(request.scope["route"].dependant))
    for name in request.query_params:
        if name not in known:
            advice = nearest(name, known) or f"; it takes {', '.join(known) or 'none'}"
            raise InputError(f"{quote(name)} is not a query parameter of this route{advice}")


def _parameters(dependant: Dependant) -> Iterator[str]:
    yield from (parameter.alias for parameter in dependant.query_params)
    for each in dependant.dependencies:
        yield from _parameters(each)
