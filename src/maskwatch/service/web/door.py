"""The door screen. Its link's key opens these routes and no other."""

from fastapi import APIRouter, HTTPException, Response
from fastapi.responses import FileResponse, JSONResponse

from maskwatch.service.feed import Feed
from maskwatch.service.web.context import Context, Served
from maskwatch.service.web.rendering import STATIC, page
from maskwatch.streams.advice import Advice

router = APIRouter(prefix="/door/{key}", include_in_schema=False)
_MOODS = {Advice.GO: "go", Advice.WAIT: "wait", Advice.CLOSER: "idle", Advice.IDLE: "idle"}


def _feed(served: Served, key: str) -> Feed:
    if key not in served.doors:
        raise HTTPException(404, "no door has this link")
    return served.doors[key]


@router.get("")
async def screen(key: str, served: Context) -> Response:
    return page("door", served, key=key, feed=_feed(served, key))


@router.get("/door.js")
async def script() -> Response:
    return FileResponse(STATIC / "door.js")


@router.get("/state")
async def state(key: str, served: Context) -> Response:
    feed = _feed(served, key)
    sight = feed.fresh_sight()
    if not (sight and sight.advice):
        return JSONResponse({"mood": "lost", "text": "Out of order", "recording": feed.recording})
    advice = Advice.GO if feed.gate_open else sight.advice
    return JSONResponse({"mood": _MOODS.get(advice, "stop"), "text": advice, "recording": feed.recording})
