"""The routes for enrolled people."""

from typing import Annotated

from fastapi import Form, HTTPException, Query, Response, UploadFile
from fastapi.responses import JSONResponse

from maskwatch.core.errors import MediaError, PersonError
from maskwatch.core.results import Record, error_record
from maskwatch.people import roll
from maskwatch.service.web import shapes
from maskwatch.service.web.api import gives, new_router
from maskwatch.service.web.context import Context
from maskwatch.store import people

router = new_router()
MOST_PHOTOS = 50


@router.get("/people", response_model=list[shapes.Person])
def list_people(served: Context) -> Response:
    """Everyone who is enrolled."""
    return JSONResponse(roll.everyone(served.store))


@router.post("/people", response_model=list[shapes.Enrolled | shapes.Refused])
async def enrol(name: Annotated[str, Form()], photos: list[UploadFile], served: Context) -> Response:
    """Enrols a person from up to 50 `photos`, with a record for each. It is 422 only if all were refused."""
    if len(photos) > MOST_PHOTOS:
        raise HTTPException(413, f"more than the limit of {MOST_PHOTOS} photos")

    def add(photo: UploadFile) -> Record:
        try:
            return served.site.gallery.add(name, photo.file.read()).to_record(photo.filename or "upload")
        except MediaError as error:
            return error_record(photo.filename or "upload", error)

    records = await served.on_a_core(lambda: [add(photo) for photo in photos])
    return JSONResponse(records, 200 if any(record["type"] == "enrolled" for record in records) else 422)


@router.delete("/people", response_model=list[shapes.Person])
def forget(name: Annotated[str, Query()], served: Context) -> Response:
    """Takes a person's faces, vectors and snapshots, and their name on past visits, off the disk. Gives who is left."""
    try:
        roll.forget(served.store, name)
    except PersonError as error:
        raise HTTPException(404, str(error)) from error
    return list_people(served)


@router.get("/people/{person}/face.png", **gives("image/png"))
def face(person: shapes.Id, served: Context) -> Response:
    """The first face that was enrolled for the person with this id."""
    with served.store.reading() as db:
        if png := people.first_png(db, person):
            return Response(png, media_type="image/png")
    raise HTTPException(404, "nobody has this id")
