"""`maskwatch bench`."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, BadParameter, Option

from maskwatch.cli import options, outputs

TITLES = {
    "photos": "photos",
    "mean_ms": "mean ms",
    "median_ms": "median ms",
    "p95_ms": "95% ms",
    "photos_per_second": "photos/s",
    "frames": "frames",
    "cpu_seconds": "CPU s",
    "frames_per_cpu_second": "frames/CPU s",
}


def bench(
    sources: Annotated[
        list[str] | None, Argument(metavar="[SOURCE]...", help="Photos and video files.  [default: the demo's photo]")
    ] = None,
    peer: Annotated[
        Path | None,
        Option(metavar="FILE", exists=True, dir_okay=False, help="An ONNX detector like RFB-640, to time in turns."),
    ] = None,
    threads: Annotated[int, Option(min=1, metavar="N", help="Threads for each photo or video.")] = 1,
    as_json: options.Json = False,
    crowd: options.Crowd = False,
    model: options.Model = None,
    runtime: options.Runtime = None,
    precision: options.Precision = None,
) -> None:
    """Measure latency and throughput.

    Photos are timed from decoded pixels to result. Videos are timed with their decoding.
    """
    from maskwatch import Checker
    from maskwatch.lab import timing
    from maskwatch.media.addresses import is_live
    from maskwatch.media.photos import SAMPLE
    from maskwatch.media.sources import expand, is_video

    files = expand(sources or [str(SAMPLE)])
    if not files or any(map(is_live, files)):
        raise BadParameter("name photos or video files")
    _, threads = options.share_cores(threads, 1)
    checker = Checker(threads=threads, model=model, crowd=crowd, runtime=runtime, precision=precision)
    rival = None
    if peer:
        from maskwatch.lab.peer import Peer

        rival = Peer(peer, threads).check
    for sort, measure, rate in (
        ("photos", timing.time_photos, "photos_per_second"),
        ("videos", timing.time_videos, "frames_per_cpu_second"),
    ):
        if chosen := [file for file in files if is_video(file) == (sort == "videos")]:
            times = measure(chosen, checker, rival)
            report: dict[str, Any] = {
                "type": sort,
                "runtime": checker.backend.networks[-1].runtime,
                "precision": checker.backend.networks[-1].precision,
                "threads": threads,
                "times": times,
            }
            if peer:
                report["times_the_peer"] = round(times["maskwatch"][rate] / times["peer"][rate], 2)
            (outputs.write_json if as_json else _show)(report)


def _show(report: dict[str, Any]) -> None:
    print("{type}: {precision} on {runtime}, threads: {threads}".format_map(report))
    print(" " * 10 + "".join(f"{TITLES[key]:>14}" for key in report["times"]["maskwatch"]))
    for name, figures in report["times"].items():
        print(f"{name:10}" + "".join(f"{value:14}" for value in figures.values()))
    if "times_the_peer" in report:
        print(f"maskwatch runs at {report['times_the_peer']} times the peer's rate.")
