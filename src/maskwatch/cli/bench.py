"""`maskwatch bench`."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Exit, Option

from maskwatch.cli import options, outputs
from maskwatch.core.errors import MediaError
from maskwatch.core.phrases import counted
from maskwatch.core.results import error_record

LEAST_PHOTOS = 100
TURN_BYTES = 20_000_000


def bench(
    sources: Annotated[
        list[str] | None, Argument(metavar="[SOURCE]...", help="Photos to time.  [default: the demo's]")
    ] = None,
    peer: Annotated[
        Path | None,
        Option(metavar="FILE", exists=True, dir_okay=False, help="An ONNX detector like RFB-640, to time in turns."),
    ] = None,
    threads: Annotated[int, Option(min=1, metavar="N", help="Threads for each photo.")] = 1,
    as_json: options.Json = False,
    crowd: options.Crowd = False,
    model: options.Model = None,
    runtime: options.Runtime = None,
    precision: options.Precision = None,
) -> None:
    """Measure latency and throughput, from decoded photo to result."""
    from maskwatch import Checker, read_photo
    from maskwatch.core.boxes import Pixels
    from maskwatch.lab.timing import time_in_turns
    from maskwatch.media.photos import SAMPLE
    from maskwatch.media.progress import track
    from maskwatch.media.sources import expand, is_video

    _, threads = options.share_cores(threads, 1)
    checker = Checker(threads=threads, model=model, crowd=crowd, runtime=runtime, precision=precision)
    detectors: dict[str, Callable[[Pixels], object]] = {"maskwatch": checker.check}
    if peer:
        from maskwatch.lab.peer import Peer

        detectors["peer"] = Peer(peer, threads).check
    files, unread = [file for file in expand(sources or [str(SAMPLE)]) if not is_video(file)], set()

    def turns() -> Iterator[list[Pixels]]:
        photos: list[Pixels] = []
        for file in track(files * -(-LEAST_PHOTOS // max(1, len(files))), "Timing"):
            try:
                photos += [] if file in unread else [read_photo(file)]
            except MediaError as error:
                unread.add(file)
                outputs.write_line(error_record(file, error))
            if sum(photo.nbytes for photo in photos) > TURN_BYTES:
                yield photos
                photos = []
        if photos:
            yield photos

    times = time_in_turns(detectors, turns())
    if not times:
        raise MediaError("no photo to time")
    report: dict[str, Any] = {**vars(checker.backend), **times}
    if peer:
        report["times_the_peer"] = round(times["peer"]["mean_ms"] / times["maskwatch"]["mean_ms"], 2)
    (outputs.write_json if as_json else _show)(report)
    raise Exit(1 if unread else 0)


def _show(report: dict[str, Any]) -> None:
    photos, threads = (
        counted(report["maskwatch"]["photos"], "photo"),
        counted(report["threads"], "thread"),
    )
    print(f"{photos}, {threads}, {report['precision']} on {report['runtime']}\n")
    columns = {"mean_ms": "mean ms", "median_ms": "median ms", "p95_ms": "95% ms", "photos_per_second": "photos/s"}
    print(" " * 10 + "".join(f"{title:>11}" for title in columns.values()))
    for name in ("maskwatch", "peer"):
        if name in report:
            print(f"{name:10}" + "".join(f"{report[name][key]:11.1f}" for key in columns))
    if "peer" in report:
        print(f"\nmaskwatch checks {report['times_the_peer']} times as many photos a second as the peer.")
