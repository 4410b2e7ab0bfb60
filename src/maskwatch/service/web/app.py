"""The web application: its routes, its errors, and the guard before them."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib.metadata import version

from anyio.to_thread import current_default_thread_limiter
from fastapi import APIRouter, FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.staticfiles import StaticFiles
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp

from maskwatch.core.errors import MaskwatchError, StoreError
from maskwatch.service.site import Site
from maskwatch.service.web import api, door, pages, people, signing_in
from maskwatch.service.web.context import Context, Served
from maskwatch.service.web.guard import Guard, error_response
from maskwatch.service.web.keys import Keys
from maskwatch.service.web.rendering import STATIC, page

PAGE_THREADS = 4
"""More would take the cameras' share of the cores."""
_monitoring = APIRouter()


@_monitoring.get("/healthz", openapi_extra={"security": []})
async def health(served: Context) -> dict[str, str]:
    """Needs no token. `status` is `ok`, or `degraded` while a part fails; both are 200, as a restart mends neither."""
    return {"status": "degraded" if served.site.problems.current() else "ok"}


@_monitoring.get("/metrics", **api.gives("text/plain"))
def metrics(served: Context) -> Response:
    """Metrics for Prometheus."""
    return Response(generate_latest(served.metrics.registry), media_type=CONTENT_TYPE_LATEST)


async def _explain(request: Request, error: Exception) -> Response:
    if isinstance(error, RequestValidationError):
        error = HTTPException(422, "; ".join(f"{each['loc'][-1]}: {each['msg']}" for each in error.errors()))
    elif not isinstance(error, HTTPException):
        error = HTTPException(503 if isinstance(error, StoreError) else 400, str(error))
    if "text/html" in request.headers.get("accept", "") and not request.scope["path"].startswith(("/api/", "/door/")):
        return page("error", request.app.state.served, error.status_code, error=error.detail)
    return error_response(error)


@asynccontextmanager
async def _lifespan(_: FastAPI) -> AsyncIterator[None]:
    current_default_thread_limiter().total_tokens = PAGE_THREADS
    yield


def build(site: Site, keys: Keys) -> ASGIApp:
    # FastAPI's own documentation pages load their scripts from the internet.
    app = FastAPI(title="maskwatch", version=version("maskwatch"), docs_url=None, redoc_url=None, lifespan=_lifespan)
    served = app.state.served = Served(site, keys)
    for router in (api.router, people.router, _monitoring, door.router, pages.router, signing_in.router):
        app.include_router(router)
    app.mount("/static", StaticFiles(directory=STATIC))
    for kind in (HTTPException, RequestValidationError, MaskwatchError, ClientDisconnect):
        app.add_exception_handler(kind, _explain)
    described = app.openapi()  # it is kept, with these additions
    described["components"]["securitySchemes"] = {"token": {"type": "http", "scheme": "bearer"}}
    described["security"] = [{"token": []}]
    return Guard(app, keys, set(served.doors), lambda: signing_in.refusal(served))
