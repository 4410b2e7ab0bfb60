"""The dashboard's pages."""

from datetime import date, datetime, time, timedelta
from typing import Annotated, Literal
from urllib.parse import urlencode

from fastapi import APIRouter, Query, Request, Response
from pydantic import Field

from maskwatch.core.policy import Policy
from maskwatch.core.words import Verdict, Wear
from maskwatch.people import roll
from maskwatch.service import statistics
from maskwatch.service.web import api, charts, shapes
from maskwatch.service.web.context import Context
from maskwatch.service.web.rendering import page
from maskwatch.store import outages, retention

router = APIRouter(include_in_schema=False)
MOST_PEOPLE = 120
SPANS = {"day": 1, "week": 7, "month": 30, "quarter": 90}


class ComplianceQuery(shapes.Query):
    day: date | None = Field(None, gt=date(1971, 1, 1), lt=date(3000, 1, 1))
    span: Literal["day", "week", "month", "quarter"] = "day"


@router.get("/")
def live(served: Context, camera: str | None = None) -> Response:
    feeds = [served.feeds_by_id[camera]] if camera in served.feeds_by_id else list(served.site.feeds.values())
    return page("live", served, feeds=feeds)


@router.get("/compliance")
def compliance(query: Annotated[ComplianceQuery, Query()], served: Context) -> Response:
    last, days = query.day or datetime.now(served.zone).date(), SPANS[query.span]
    since, until = (datetime.combine(last + timedelta(1 - back), time(), served.zone).timestamp() for back in (days, 0))
    bounds = statistics.edges(since, until, "hour" if days == 1 else "day", served.zone)
    figures = statistics.summarise(served.store, bounds)
    with served.store.reading() as db:
        lost = outages.between(db, since, until)
    axis = charts.Axis(bounds, served.zone)
    return page("compliance", served, day=last, span=query.span, spans=SPANS, figures=figures, outages=lost, axis=axis)


@router.get("/visits")
def visit_list(request: Request, query: Annotated[shapes.PageQuery, Query()], served: Context) -> Response:
    given = {key: value for key, value in request.query_params.items() if value and key not in ("before", "limit")}
    with served.store.reading() as db:
        cameras, days = outages.cameras(db), retention.chosen(db)["days"]
    choices = {"camera": cameras, "verdict": list(Verdict), "wear": list(Wear)}
    found = api.visit_page(served, query)
    return page(
        "visits", served, given=given, filters=urlencode(given), choices=choices, days=days, paged=query.before, **found
    )


@router.get("/check")
def check_page(served: Context) -> Response:
    return page("check", served, policies=list(Policy))


@router.get("/people")
def people(served: Context, search: str = "") -> Response:
    everyone = roll.everyone(served.store)
    found = [person for person in everyone if search.strip().casefold() in person["name"].casefold()]
    return page("people", served, people=found[:MOST_PEOPLE], total=len(everyone), search=search)


@router.get("/docs")
def docs(request: Request, served: Context) -> Response:
    return page("docs", served, spec=request.app.openapi())
