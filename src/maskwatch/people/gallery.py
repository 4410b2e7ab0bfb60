"""The people of a data folder: enrolling them, and naming faces after them."""

import os
import threading
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

import cv2
import numpy as np

from maskwatch.core.boxes import Floats, Pixels
from maskwatch.core.errors import MediaError, ModelError, StoreError
from maskwatch.core.results import Face, Record, Result
from maskwatch.media.photos import SAMPLE, Decoded, PhotoSource, read_photo
from maskwatch.media.progress import track
from maskwatch.people import roll
from maskwatch.people.matching import Matcher
from maskwatch.store import people
from maskwatch.store.database import Store
from maskwatch.vision.align import LEAST_HEIGHT, SIDE, align
from maskwatch.vision.arcface import load_arcface
from maskwatch.vision.checker import Checker
from maskwatch.vision.embedder import Embedder

_VECTOR = "<f4"
BATCH = 256


@dataclass(frozen=True)
class Enrolment:
    """What became of a photo that was accepted."""

    person: str
    new: bool
    """False if the person had this photo already."""
    resembles: list[str]
    """Others who are enrolled, and whom the face matches."""

    def to_record(self, source: str) -> Record:
        return {
            "type": "enrolled",
            "source": source,
            "person": self.person,
            "new": self.new,
            "resembles": self.resembles,
        }


def _views(photo: Decoded, faces: list[Face]) -> list[Pixels]:
    """Aligned faces. A reduced photo is decoded whole if one of them would lose detail."""
    if any(face.box[3] - face.box[1] < SIDE * photo.scale[1] for face in faces):
        photo = Decoded.whole(read_photo(photo))
    return [align(photo.pixels, np.divide(face.landmarks, photo.scale)) for face in faces]


class Gallery:
    """Many threads may share one, and it follows what other processes enrol and forget.

    Args:
        data: The data folder.
        checker: Finds faces and their landmarks. If its model folder has an embedder, that is used.
        embedder: An ArcFace-style ONNX file, in place of that or the bundled one.
    """

    def __init__(
        self,
        data: str | os.PathLike[str] | Store,
        checker: Checker | None = None,
        *,
        embedder: str | os.PathLike[str] | None = None,
    ) -> None:
        self.checker = checker or Checker()
        backend = self.checker.backend
        if not self.checker.reader.read(read_photo(SAMPLE), np.array([[175.0, 65, 275, 185]])).landmarks.size:
            raise ModelError("this model gives no landmarks, which recognition needs")
        self.embedder = (
            load_arcface(Path(embedder), backend.threads) if embedder else Embedder.load(self.checker.folder, backend)
        )
        self.store = data if isinstance(data, Store) else Store(Path(data))
        self._known: dict[int, tuple[str, Floats]] = {}
        self._matcher, self._edition, self._lock = Matcher(self.embedder, {}), (0, 0), threading.Lock()
        with suppress(StoreError):  # the first use tries again, and reports it
            self.matcher()

    def add(self, name: str, photo: PhotoSource) -> Enrolment:
        """Enrols the one face in a photo, or raises `MediaError` with the reason."""
        name, decoded = roll.clean(name), self.checker.decode(photo)
        faces = self.checker.check(decoded).faces
        if len(faces) != 1:
            raise MediaError(f"{len(faces)} faces: crop the photo to one" if faces else "no face was found")
        if (height := faces[0].box[3] - faces[0].box[1]) < LEAST_HEIGHT:
            raise MediaError(f"the face is too small: {height} px high, where {LEAST_HEIGHT} are needed")
        [face] = _views(decoded, faces)
        [vector], png = self.embedder.embed(face[None]), cv2.imencode(".png", face)[1].tobytes()
        resembles = [other for other in self.matcher().alike(vector) if other != name]
        with self.store.writing() as db:
            new = people.add_face(db, name, png, self.embedder.fingerprint, vector.astype(_VECTOR).tobytes())
        return Enrolment(name, new, resembles)

    def names(self) -> list[str]:
        """Everyone who is enrolled."""
        return [person["name"] for person in roll.everyone(self.store)]

    def forget(self, name: str) -> None:
        """Removes a person's faces and vectors, and their name from past visits; or raises `PersonError`."""
        roll.forget(self.store, name)

    def identify(self, image: PhotoSource, result: Result) -> Result:
        """The result of checking this picture, with `person` filled in. Nothing is stored."""
        photo, matcher = self.checker.decode(image), self.matcher()
        legible = [f for f in result.faces if matcher.names and f.landmarks and f.box[3] - f.box[1] >= LEAST_HEIGHT]
        views = zip(legible, _views(photo, legible), strict=True)
        names = {face: matcher.name(self.embedder.embed(view[None])) for face, view in views}
        return replace(result, faces=[replace(face, person=names.get(face)) for face in result.faces])

    def name(self, views: Pixels) -> str | None:
        """Who a few aligned views of one face show."""
        matcher = self.matcher()
        return matcher.name(self.embedder.embed(views)) if matcher.names else None

    def matcher(self) -> Matcher:
        """For those who are enrolled now."""
        with self._lock:
            with self.store.reading() as db:
                edition = people.edition(db)
            if edition != self._edition:
                self._read_faces(max(self._known, default=0))
                if len(self._known) != edition[1]:  # someone has been forgotten
                    self._read_faces(0)
                by_name = defaultdict(list)
                for name, vector in self._known.values():
                    by_name[name].append(vector)
                self._matcher, self._edition = Matcher(self.embedder, by_name), edition
            return self._matcher

    def _read_faces(self, after: int) -> None:
        """A vector with another fingerprint is never used: its face is embedded again."""
        with self.store.reading() as db:
            rows = people.faces(db, after)
        vectors = {face: vector for face, (_, vector) in self._known.items()}
        own = self.embedder.fingerprint
        vectors |= {row["id"]: np.frombuffer(row["vector"], _VECTOR) for row in rows if row["fingerprint"] == own}
        if stale := [row["id"] for row in rows if row["id"] not in vectors]:
            for start in track(range(0, len(stale), BATCH), "Embedding the gallery again"):
                vectors |= self._embed_again(stale[start : start + BATCH])
        found = {row["id"]: (row["name"], vectors[row["id"]]) for row in rows if row["id"] in vectors}
        self._known = (self._known if after else {}) | found

    def _embed_again(self, faces: list[int]) -> dict[int, Floats]:
        with self.store.reading() as db:
            pictures = {face: png for face in faces if (png := people.face_png(db, face))}
        vectors = {face: self.embedder.embed(read_photo(png)[None])[0] for face, png in pictures.items()}
        with suppress(StoreError), self.store.writing() as db:  # on a full disk they serve from memory
            packed = {face: vector.astype(_VECTOR).tobytes() for face, vector in vectors.items()}
            people.set_vectors(db, self.embedder.fingerprint, packed)
        return vectors
