"""The routes under /api/v1. Each docstring is that route's documentation."""

import io
import time
from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime
from typing import Annotated, Any

from fastapi import APIRouter, HTTPException, Query, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse, StreamingResponse
from pydantic import ValidationError

from maskwatch.core.results import Record
from maskwatch.core.spreadsheet import start_table
from maskwatch.service import previews, statistics
from maskwatch.service.outputs.stream import MOST_LISTENERS
from maskwatch.service.web import shapes
from maskwatch.service.web.context import Context, Served
from maskwatch.store import outages, visits

COLUMNS = (
    *("id", "camera", "start", "end", "utc_offset", "seconds", "wear", "kind", "verdict", "breach_seconds"),
    *("person", "recording"),
)
_BINARY = {"schema": {"type": "string", "format": "binary"}}


def new_router() -> APIRouter:
    return APIRouter(prefix="/api/v1", responses={"4XX": {"model": shapes.Error}, "5XX": {"model": shapes.Error}})


router = new_router()


def gives(kind: str) -> dict[str, Any]:
    """A route's settings, for an answer that is not JSON."""
    return {"response_class": Response, "responses": {200: {"content": {kind: _BINARY}}}}


_CHECK_FIELDS = shapes.CheckQuery.model_json_schema(ref_template="#/components/schemas/{model}")["properties"]


@router.post(
    "/check",
    response_model=shapes.Photo,
    openapi_extra={
        "parameters": [{"name": name, "in": "query", "schema": schema} for name, schema in _CHECK_FIELDS.items()],
        "requestBody": {"required": True, "content": {"image/*": _BINARY}},
    },
)
async def check(request: Request) -> Response:
    """Judges the faces in a photo. The body is the file itself, of up to 50 MB. Nothing of it is stored."""
    if request.headers.get("content-type", "").startswith("multipart/"):
        raise HTTPException(415, "send the file itself as the body, as curl --data-binary @FILE does")
    try:  # FastAPI's own handling of parameters would cost a twentieth of the rate on small photos
        query = shapes.CheckQuery.model_validate(dict(request.query_params))
    except ValidationError as error:
        raise RequestValidationError(error.errors()) from error
    served: Served = request.app.state.served
    body = await request.body()

    def work() -> Record:
        with served.metrics.checks.time():
            photo = served.site.checker.decode(body)
            result = served.site.checker.check(photo)
        if query.identify:
            result = served.site.gallery.identify(photo, result)
        if policy := query.policy:
            result = replace(result, faces=[replace(f, verdict=policy.judge(f.wear, f.kind)) for f in result.faces])
        preview = {"preview": previews.data_url(previews.of_photo(photo.pixels, result))} if query.preview else {}
        return result.to_record(query.name) | preview

    return JSONResponse(await served.on_a_core(work))


def _check_camera(served: Served, query: shapes.Period) -> None:
    """A misspelt name must not look like a camera that saw nobody."""
    with served.store.reading() as db:
        if query.camera not in (None, *served.site.feeds, *outages.cameras(db)):
            raise HTTPException(422, f"camera: none is named {query.camera!r}")


def visit_page(served: Served, query: shapes.PageQuery) -> Record:
    _check_camera(served, query)
    with served.store.reading() as db:
        found = visits.page(db, query.to_filter(served.zone, query.before), query.limit + 1)
    return {"visits": found[: query.limit], "next": found[-2]["id"] if len(found) > query.limit else None}


@router.get("/visits", response_model=shapes.Visits)
def list_visits(query: Annotated[shapes.PageQuery, Query()], served: Context) -> Response:
    """A page of the visits that began from `since` and before `until`; the one that ended last comes first."""
    return JSONResponse(visit_page(served, query))


@router.get("/visits.csv", **gives("text/csv"))
def export_visits(query: Annotated[shapes.VisitQuery, Query()], served: Context) -> Response:
    """Every visit that the filters pass, as CSV, with times in the site's time zone."""
    _check_camera(served, query)

    def chunks() -> Iterator[str]:
        text, before = io.StringIO(), None
        write = start_table(text, COLUMNS)
        while True:
            with served.store.reading() as db:  # briefly, so that a slow download holds nothing up
                found = visits.page(db, query.to_filter(served.zone, before), 1000)
            for visit in found:
                start, end = (
                    datetime.fromtimestamp(visit[key], served.zone).isoformat(" ", "seconds")
                    for key in ("start", "end")
                )
                length = round(visit["end"] - visit["start"], 1)
                write(
                    visit | {"start": start[:19], "end": end[:19], "utc_offset": f"UTC{start[19:]}", "seconds": length}
                )
            yield text.getvalue()
            if not found:
                return
            before = found[-1]["id"]
            text.seek(0)
            text.truncate()

    return StreamingResponse(chunks(), 200, {"Content-Disposition": 'attachment; filename="visits.csv"'}, "text/csv")


@router.get("/visits/{visit}/snapshot.jpg", **gives("image/jpeg"))
def snapshot(visit: shapes.Id, served: Context) -> Response:
    """The face of a failed visit, from a camera with `snapshots` on."""
    with served.store.reading() as db:
        if jpeg := visits.snapshot(db, visit):
            return Response(jpeg, media_type="image/jpeg")
    raise HTTPException(404, "there is no snapshot of this visit")


def _period(query: shapes.Period, served: Served) -> tuple[float, float]:
    _check_camera(served, query)
    until = shapes.seconds(query.until, served.zone)
    until = time.time() if until is None else until
    since = shapes.seconds(query.since, served.zone)
    if since is not None and since > until:
        raise HTTPException(422, "since lies after until")
    return until - 86400 if since is None else since, until


@router.get("/statistics", response_model=shapes.Statistics)
def get_statistics(query: Annotated[shapes.StatisticsQuery, Query()], served: Context) -> Response:
    """Visits and outages for up to 370 whole hours or days in the site's time zone. By default, the last day."""
    try:
        bounds = statistics.edges(*_period(query, served), query.step, served.zone)
    except ValueError as error:
        raise HTTPException(422, str(error)) from error
    return JSONResponse({"timezone": str(served.zone)} | statistics.summarise(served.store, bounds, query.camera))


@router.get("/outages", response_model=list[shapes.Outage])
def list_outages(query: Annotated[shapes.Period, Query()], served: Context) -> Response:
    """When cameras were lost or the service was not running, latest first. By default, in the last day."""
    with served.store.reading() as db:
        found = outages.between(db, *_period(query, served))
    return JSONResponse([outage for outage in found if query.camera in (None, outage["camera"])])


@router.get("/cameras", response_model=shapes.Cameras)
def list_cameras(
    served: Context,
    preview: Annotated[list[str], Query(default_factory=list, description="A camera's id; repeat it for more.")],
    large: Annotated[bool, Query(description="Previews of up to 720 lines, not 270.")] = False,
) -> Response:
    """Each camera's health and who is in view, and the service's problems. One call brings many previews."""
    pixels = previews.LARGE if large else previews.SMALL
    jpegs = {key: served.previews.of_camera(feed, pixels) for key, feed in served.feeds_by_id.items() if key in preview}
    return JSONResponse(
        {
            "cameras": [feed.status() for feed in served.site.feeds.values()],
            "problems": served.site.problems.current(),
            "previews": {key: jpeg and previews.data_url(jpeg) for key, jpeg in jpegs.items()},
        }
    )


@router.get("/cameras/{camera}/preview.jpg", **gives("image/jpeg"))
def camera_preview(camera: str, served: Context) -> Response:
    """The annotated last frame of the camera with this id."""
    if camera not in served.feeds_by_id:
        raise HTTPException(404, "no camera has this id")
    if jpeg := served.previews.of_camera(served.feeds_by_id[camera], previews.LARGE):
        return Response(jpeg, media_type="image/jpeg")
    raise HTTPException(503, "the camera gives no frame now")


@router.get("/events", **gives("text/event-stream"))
async def events(served: Context) -> Response:
    """Server-sent events: each `visit`, `camera` and `gate` record from now on. `/visits` has any that were missed."""
    if len(served.site.stream.listeners) >= MOST_LISTENERS:
        raise HTTPException(503, "too many event streams at once")
    return StreamingResponse(served.site.stream.listen(), 200, {"X-Accel-Buffering": "no"}, "text/event-stream")
