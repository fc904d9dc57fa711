"""Serve the page's files, under a policy that lets them run nothing else."""

import mimetypes
from pathlib import Path

from fastapi import FastAPI, Request, Response
from fastapi.openapi.docs import get_swagger_ui_html
from fastapi.responses import FileResponse
from fastapi.staticfiles import StaticFiles
from starlette.types import Scope

PAGE = Path(__file__).parents[1] / "page"

_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; font-src 'self'; "
    "img-src 'self' data: http: https:; "  # An item's image is wherever its organiser says.
    "connect-src 'self'; base-uri 'none'; form-action 'none'"
)

# Python takes these from the system, and Windows's registry may call a script text/plain.
_TYPES = {
    ".html": "text/html",
    ".js": "text/javascript",
    ".css": "text/css",
    ".svg": "image/svg+xml",
}


def _headers(frameable: bool) -> dict[str, str]:
    policy = _POLICY if frameable else f"{_POLICY}; frame-ancestors 'none'"
    return {
        "Content-Security-Policy": policy,
        "Referrer-Policy": "same-origin",  # The address names a board, and perhaps an item.
        "Cache-Control": "no-cache",
    }


class _Files(StaticFiles):
    async def get_response(self, path: str, scope: Scope) -> Response:
        response = await super().get_response(path, scope)
        response.headers.update(_headers(frameable=False))
        return response


def add_page(app: FastAPI) -> None:
    for suffix, media_type in _TYPES.items():
        mimetypes.add_type(media_type, suffix)

    @app.api_route("/", methods=["GET", "HEAD"], include_in_schema=False)
    async def page(request: Request) -> Response:
        # With the parameter repeated, the page and this code might each read another one.
        bare = request.query_params.getlist("embed") == ["1"]
        return FileResponse(PAGE / "index.html", headers=_headers(frameable=bare))

    @app.get("/docs", include_in_schema=False)
    async def reference() -> Response:
        """Its addresses are relative, so that it works under a proxy's prefix."""
        return get_swagger_ui_html(
            title="duelrank API",
            openapi_url="openapi.json",
            swagger_js_url="static-offline-docs/swagger-ui-bundle.js",
            swagger_css_url="static-offline-docs/swagger-ui.css",
            swagger_favicon_url="static/icon.svg",
            swagger_ui_parameters={"validatorUrl": None},
        )

    app.mount("/static", _Files(directory=PAGE, check_dir=False))
