"""`maskwatch people`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, BadParameter, Exit, Typer

from maskwatch.cli import options, outputs
from maskwatch.core.errors import MediaError, PersonError
from maskwatch.core.phrases import counted
from maskwatch.core.results import error_record

app = Typer(help="Enrol people for --identify, list them, or forget one.", no_args_is_help=True)
Name = Annotated[str, Argument(metavar="NAME")]


@app.command()
def add(
    name: Name,
    photos: Annotated[list[str], Argument(metavar="PHOTO", help="Photos or folders, with one face in each photo.")],
    as_json: options.Json = False,
    data: options.Data = None,
    embedder: options.Embedder = None,
    model: options.Model = None,
) -> None:
    """Enrol a person, or add photos of one. Exit status 1 if a photo was refused; the others are still enrolled."""
    from maskwatch import Checker, Gallery
    from maskwatch.media.sources import expand, is_media
    from maskwatch.people.roll import clean

    if is_media(name := clean(name)) and Path(name).is_file():
        raise PersonError(f"{name} is a photo: give the person's name first")
    if not (files := expand(photos)):
        raise BadParameter(f"no photo in {outputs.printable(', '.join(photos))}", param_hint="PHOTO")
    gallery, refused = Gallery(options.data_folder(data), Checker(model=model), embedder=embedder), False
    for photo in files:
        try:
            record = gallery.add(name, photo).to_record(photo)
        except MediaError as error:
            record, refused = error_record(photo, error), True
        (outputs.write_json if as_json else outputs.write_line)(record)
    raise Exit(int(refused))


@app.command("list")
def list_people(as_json: options.Json = False, data: options.Data = None) -> None:
    """List everyone who is enrolled."""
    from maskwatch.media.progress import stderr
    from maskwatch.people.roll import everyone
    from maskwatch.store.database import Store

    people = everyone(Store(folder := options.data_folder(data)))
    for person in people:
        if as_json:
            outputs.write_json(person)
        else:
            print(f"{outputs.printable(person['name'])}: {counted(person['photos'], 'photo')}")
    if not people:
        stderr.print(f"Nobody is enrolled in {folder}")


@app.command()
def forget(name: Name, data: options.Data = None) -> None:
    """Remove a person's faces and vectors, and their name from past visits, from the disk too."""
    from maskwatch.people import roll
    from maskwatch.store.database import Store

    roll.forget(Store(options.data_folder(data)), name)
    print(f"Forgot {outputs.printable(name)}")
