"""What to do with each source, whether here or on a cluster's worker."""

import threading
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from maskwatch.core import boxes
from maskwatch.core.errors import MediaError, OtherFormatError
from maskwatch.core.results import Record, error_record
from maskwatch.core.rules import WHOLE, Rules
from maskwatch.core.secrets import redact
from maskwatch.media.addresses import is_live
from maskwatch.media.photos import read_photo
from maskwatch.media.saving import save_copy
from maskwatch.streams.album import Identifier
from maskwatch.vision.checker import Checker


@dataclass(frozen=True)
class Job:
    """Everything but the sources. It is plain data, so that it can be sent to a worker."""

    rules: Rules
    save: Path | None = None
    blur: bool = False
    model: Path | None = None
    crowd: bool = False
    runtime: str | None = None
    precision: str | None = None

    def checker(self, threads: int) -> Checker:
        return Checker(
            self.rules.policy,
            threads,
            model=self.model,
            crowd=self.crowd,
            runtime=self.runtime,
            precision=self.precision,
        )


class Runner:
    """Turns any source into records. Many threads may share it."""

    def __init__(self, job: Job, threads: int, stop: threading.Event) -> None:
        self.job, self.checker, self.stop = job, job.checker(threads), stop
        self.identifier: Identifier | None = None
        if job.rules.gate:
            from maskwatch.streams.gate import check_model

            check_model(self.checker.reader)

    def records(self, source: str, on_progress: Callable[[float], None] = lambda share: None) -> Iterator[Record]:
        """A file's content decides whether it is a photo or a video."""
        name = redact(source)
        attempts = [self._photo(source, name), self._video(source, name, on_progress)]
        only_video = is_live(source) or source.lower().endswith((".mjpeg", ".mjpg"))  # which begin as a JPEG does
        for attempt in attempts[only_video:]:
            try:
                yield from attempt
            except OtherFormatError:
                continue
            except MediaError as error:
                yield error_record(name, error)
            return
        yield error_record(name, "not an image or a video")

    def _photo(self, source: str, name: str) -> Iterator[Record]:
        photo, job = self.checker.decode(source), self.job
        result = self.checker.check(photo)
        if job.rules.zone != WHOLE:
            zone = np.array(job.rules.zone.pixels(result.width, result.height))
            result = replace(
                result, faces=[face for face in result.faces if boxes.centred_in(np.array(face.box), zone)]
            )
        if self.identifier:
            result = self.identifier.identify(photo, result)
        record = result.to_record(name)
        if job.save:
            from maskwatch.media import drawing  # its fonts are slow to import

            image = read_photo(photo)
            if job.blur:  # doubtful faces too
                drawing.blur(image, self.checker.finder.find(photo.pixels)[0] * np.tile(photo.scale, 2))
            drawing.annotate(image, result, job.rules.zone)
            record["saved"] = str(save_copy(image, job.save, source))
        yield record

    def _video(self, source: str, name: str, on_progress: Callable[[float], None]) -> Iterator[Record]:
        # Imported here, so that photos do not wait for FFmpeg to load.
        from maskwatch.streams.watcher import Watcher
        from maskwatch.streams.watching import run_watcher

        job, watcher = self.job, Watcher(self.checker, self.job.rules, self.identifier)
        for event in run_watcher(watcher, source, job.save, job.blur, self.stop, on_progress):
            yield event.to_record(name)
