"""What every role serves: metrics, liveness and readiness."""

from threading import Event

from fastapi import APIRouter, FastAPI, Request, Response
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4

from duelrank.storage.base import Store
from duelrank.storage.errors import StoreError, Unavailable
from duelrank.storage.format import FormatError
from duelrank_service.api import shapes
from duelrank_service.api.access import is_operator, may_read
from duelrank_service.api.errors import answer_errors, json_response
from duelrank_service.api.exposition import exposition
from duelrank_service.api.openapi import route

router = APIRouter(tags=["operations"])


@router.get("/healthz", **route(None, shapes.Status))
async def check_liveness() -> Response:
    """Whether the process runs. It does not depend on the store."""
    return json_response({"status": "ok"})


@router.get("/readyz", **route(None, shapes.Status))
def check_readiness(request: Request) -> Response:
    """Whether the store answers, and the process is not stopping."""
    if request.app.state.stop.is_set():
        raise Unavailable("this process is stopping")
    try:
        request.app.state.store.ping()
    except FormatError:
        raise
    except StoreError:
        raise Unavailable("the store does not answer") from None
    return json_response({"status": "ok"})


@router.get("/metrics", response_class=Response, **route(may_read, str, media_type="text/plain"))
async def get_metrics(request: Request) -> Response:
    """Those of this process and its workers. Counts of a board that hides items need the token."""
    text = await exposition(None if is_operator(request) else request.app.state.store)
    return Response(text, media_type=CONTENT_TYPE_PLAIN_0_0_4)


def add_probes(app: FastAPI, store: Store, stop: Event) -> FastAPI:
    app.state.store, app.state.stop = store, stop
    answer_errors(app)
    app.include_router(router)
    return app
