"""Put the API together."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import lru_cache
from importlib.metadata import version
from threading import Event

from fastapi import FastAPI
from fastapi_offline import FastAPIOffline

from duelrank.certainty.pairs import Recent
from duelrank.publishing import Mirrors
from duelrank.storage.base import Store
from duelrank_consumers.http import Intake
from duelrank_service.api import boards, events, organising, pairs, questions, rankings
from duelrank_service.api.access import Gate
from duelrank_service.api.openapi import add_components
from duelrank_service.api.probes import add_probes
from duelrank_service.api.readings import Rounds
from duelrank_service.api.static import add_page
from duelrank_service.api.stream import Hub
from duelrank_service.api.uploads import Budget
from duelrank_service.connections import capacity
from duelrank_service.settings import ApiSettings

SPARE_CONNECTIONS = 64  # that streams never take, even where the process may open few files


def create_app(store: Store, settings: ApiSettings, stop: Event) -> FastAPI:
    """Streams end when `stop` is set, so that the server can drain."""

    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[None]:
        yield
        await asyncio.to_thread(app.state.intake.close)

    app = FastAPIOffline(  # It serves the files of Swagger UI, which /docs loads.
        title="duelrank",
        version=version("duelrank"),
        summary="Pairwise comparisons in, a live top K with its certainty out.",
        redoc_url=None,
        docs_url=None,
        servers=[{"url": "."}],  # Beside the schema, wherever a proxy has put it.
        generate_unique_id_function=lambda route: route.name,
        lifespan=lifespan,
    )
    streams = min(settings.max_streams, capacity(settings.max_streams) - SPARE_CONNECTIONS)
    app.state.intake, app.state.hub = Intake(store), Hub(store, streams, stop)
    app.state.mirrors, app.state.rounds = Mirrors(), Rounds()
    app.state.recent_pairs = lru_cache(pairs.CALLERS)(lambda *caller: Recent())
    app.add_middleware(Budget)
    app.add_middleware(Gate, settings=settings)
    for routes in (events, rankings, pairs, questions, organising, boards):
        app.include_router(routes.router)
    add_probes(app, store, stop)
    add_page(app)
    add_components(app)
    return app
