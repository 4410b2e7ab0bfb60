"""Pascal VOC: an XML file for each photo."""

from pathlib import Path, PureWindowsPath
from typing import Annotated
from xml.etree import ElementTree

from pydantic import BaseModel, Field

from maskwatch.lab.datasets.album import Album
from maskwatch.lab.datasets.labels import Photo
from maskwatch.lab.datasets.reading import Corners, Entry, Pixel, Reading


class _Box(Corners):
    x1: Annotated[Pixel, Field(alias="xmin")]
    y1: Annotated[Pixel, Field(alias="ymin")]
    x2: Annotated[Pixel, Field(alias="xmax")]
    y2: Annotated[Pixel, Field(alias="ymax")]


class _Object(BaseModel):
    name: str
    bndbox: _Box
    difficult: str = "0"


class _Size(BaseModel):
    width: Pixel = 0
    height: Pixel = 0


def _texts(element: ElementTree.Element | None) -> dict[str, str]:
    return {} if element is None else {child.tag: text for child in element if (text := (child.text or "").strip())}


def read_voc(path: Path, album: Album, reading: Reading) -> list[Entry]:
    """The file's photo; or none, if it is some other XML or has a faulty label."""
    try:
        root = ElementTree.parse(path).getroot()
    except LookupError as error:
        raise ValueError(f"{error}: save it as UTF-8") from error
    if root.tag == "annotations":
        raise ValueError("this is CVAT's own format; export as COCO, Pascal VOC or YOLO")
    if root.tag != "annotation":
        return []
    labels, faults = [], len(reading.faults)
    for i, element in enumerate(root.findall("object"), 1):
        with reading.at(f"{path}: object {i}"):
            face = _Object.model_validate(_texts(element) | {"bndbox": _texts(element.find("bndbox"))})
            labels += reading.label(face.name, path, face.bndbox.xyxy, ignored=face.difficult.lower() in ("1", "true"))
    size = _Size.model_validate(_texts(root.find("size")))
    # Renaming a photo and its file leaves `filename` stale, so the file's own name comes first.
    stated = PureWindowsPath(_texts(root).get("filename", ""))
    by_own_name = stated.stem != path.stem and (album.has(path.stem) or not stated.name)
    photo = Photo(album.find(path.stem if by_own_name else stated.name, album.folders(path)), labels)
    entry = Entry(path, photo, (size.width, size.height) if size.width and size.height else None)
    return [entry] if len(reading.faults) == faults else []
