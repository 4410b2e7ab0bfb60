"""Watching one source from end to end."""

import os
import re
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, closing
from datetime import datetime
from pathlib import Path

from maskwatch.core.events import CameraChange, Event
from maskwatch.core.policy import Policy
from maskwatch.core.rules import GRACE, WHOLE, Rules, Zone
from maskwatch.core.secrets import redact
from maskwatch.media.addresses import is_live
from maskwatch.media.camera import Camera, Gap
from maskwatch.media.frames import Frame
from maskwatch.media.recording import Recording
from maskwatch.media.video import Video
from maskwatch.streams.album import Identifier
from maskwatch.streams.annotating import Annotator
from maskwatch.streams.watcher import Watcher
from maskwatch.vision.checker import Checker


def watch(
    source: str | os.PathLike[str] | int,
    checker: Checker | None = None,
    *,
    policy: str | None = None,
    grace: float = GRACE,
    zone: tuple[float, float, float, float] | None = None,
    gate: bool = False,
    near: float | None = None,
    identify: Identifier | None = None,
    save: str | os.PathLike[str] | None = None,
    blur: bool = False,
    stop: threading.Event | None = None,
) -> Iterator[Event]:
    """Follows the people in a video or camera, and yields each `Visit` when it ends.

    A gate adds `GateChange`s, and a live source `CameraChange`s. If the source fails or Ctrl-C is pressed, the gate is
    closed and the open visits are yielded before the error is raised.

    Args:
        source: A file, an RTSP or HTTP address, or a webcam's number.
        checker: The engine to use. Many sources can share one.
        policy: By default the checker's; but a gate takes `medical` in place of `any` unless `any` is named here.
        grace: How many seconds of breach a visit may have and still pass.
        zone: x1, y1, x2, y2 of the part that counts: pixels, or shares of the picture if none is above 1.
        gate: Whether to work a gate.
        near: The least height, in pixels, of a face at the gate. By default a tenth of the picture's shorter side.
        identify: A `Gallery`, to fill in each visit's `person`.
        save: A folder for an annotated copy.
        blur: Whether to blur the faces in that copy.
        stop: Ends the watch when it is set, from any thread.
    """
    checker = checker or Checker()
    chosen = Policy(policy or checker.policy.as_default(gate))
    watcher = Watcher(checker, Rules(chosen, grace, Zone(*zone) if zone else WHOLE, gate, near), identify)
    name = str(source) if isinstance(source, int) else os.fspath(source)
    return run_watcher(watcher, name, None if save is None else Path(save), blur, stop or threading.Event())


def run_watcher(
    watcher: Watcher,
    source: str,
    save: Path | None,
    blur: bool,
    stop: threading.Event,
    on_progress: Callable[[float], None] = lambda share: None,
) -> Iterator[Event]:
    """Opens a source and hands its frames to a watcher. `on_progress` hears what share of a recording is done."""
    threads = watcher.follower.checker.backend.threads
    with ExitStack() as stack:
        video = Video(source, threads)
        frames: Iterable[Frame | Gap] = stack.enter_context(closing(Camera(source, video) if video.live else video))
        annotator, recording = Annotator(watcher, blur), None
        if save:
            stem = (
                re.sub(r"\W+", "-", redact(source).rsplit("@")[-1]).strip("-") if is_live(source) else Path(source).stem
            )
            recording = stack.enter_context(closing(Recording(save, stem, video.rate, threads)))

        def on_frame(frame: Frame) -> None:
            if recording:
                recording.write(annotator.picture(frame), frame.time)
            if video.seconds:
                on_progress(min(1, frame.time / video.seconds))

        yield from follow(watcher, frames, video.live, stop, on_frame)


def follow(
    watcher: Watcher,
    frames: Iterable[Frame | Gap],
    live: bool,
    stop: threading.Event,
    on_frame: Callable[[Frame], None],
) -> Iterator[Event]:
    """Hands a watcher each frame, and then `on_frame`. However that ends, the gate and the visits are closed."""
    online = False
    try:
        for frame in frames:
            if stop.is_set():
                break
            if isinstance(frame, Gap):
                yield from watcher.wait(frame.time)
                if frame.reason and online:
                    online = False
                    yield from watcher.finish(frame.time)
                    yield _camera_change(frame.time, frame.reason)
                continue
            if live and not online:
                online = True
                yield _camera_change(frame.time, None)
            yield from watcher.see(frame)
            on_frame(frame)
    except (Exception, KeyboardInterrupt):
        yield from watcher.finish()
        raise
    yield from watcher.finish()


def _camera_change(time: float, reason: str | None) -> CameraChange:
    return CameraChange(
        round(time, 3), reason is None, datetime.now().astimezone().isoformat(timespec="milliseconds"), reason
    )
