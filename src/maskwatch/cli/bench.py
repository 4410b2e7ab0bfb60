"""`maskwatch bench`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, BadParameter, Option

from maskwatch.cli import options, outputs
from maskwatch.core.words import Precision, Runtime

if TYPE_CHECKING:
    from maskwatch import Checker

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
NAMES = ("model", "runtime", "precision")
COMPARED = {
    "errors": "errors/100",
    "mask_or_not": "mask or not %",
    **{key: TITLES[key] for key in ("mean_ms", "median_ms", "p95_ms")},
    "size_mb": "files MB",
    "memory_mb": "memory MB",
}


def bench(
    sources: Annotated[
        list[str] | None,
        Argument(metavar="SOURCE", help="Photos and video files.  [default: the labelled photos, or the demo's]"),
    ] = None,
    models: Annotated[
        list[str] | None, Option("--model", metavar="DIR", help="A model folder, or `bundled`. May be repeated.")
    ] = None,
    runtimes: Annotated[
        list[Runtime] | None, Option("--runtime", help="What runs the models. May be repeated.")
    ] = None,
    precisions: Annotated[
        list[Precision] | None, Option("--precision", help="Which model files run. May be repeated.")
    ] = None,
    labels: Annotated[
        Path | None, Option(metavar="PATH", exists=True, help="Also measure accuracy on these, as `eval` does.")
    ] = None,
    split: options.Split = None,
    classes: options.Classes = None,
    skip_bad: options.SkipBad = False,
    plot: Annotated[
        Path | None, Option(metavar="FILE", dir_okay=False, help="Draw the table: a PNG, SVG or PDF.")
    ] = None,
    peer: Annotated[
        Path | None,
        Option(metavar="FILE", exists=True, dir_okay=False, help="An ONNX detector like RFB-640, to time in turns."),
    ] = None,
    threads: Annotated[int, Option(min=1, metavar="N", help="Threads for each photo or video.")] = 1,
    as_json: options.Json = False,
    crowd: options.Crowd = False,
) -> None:
    """Measure speed, or compare models and runtimes.

    Photos are timed from decoded pixels to result. Videos are timed with their decoding. With several models, runtimes
    or precisions, or with --labels or --plot, a table gives each one's accuracy, latency, size and memory.
    """
    from maskwatch import Checker
    from maskwatch.media.addresses import is_live
    from maskwatch.media.photos import SAMPLE
    from maskwatch.media.sources import expand, is_video

    files = expand(sources or [str(SAMPLE)])
    if not files or any(map(is_live, files)):
        raise BadParameter("name photos or video files")
    _, threads = options.share_cores(threads, 1)
    folders = [None if name == "bundled" else Path(name) for name in models or ["bundled"]]
    choices: list[list[Any]] = [folders, runtimes or [None], precisions or [None]]
    if not (labels or plot or any(each[1:] for each in choices)):
        [model], [runtime], [precision] = choices
        _time(
            Checker(threads=threads, model=model, crowd=crowd, runtime=runtime, precision=precision),
            files,
            peer,
            as_json,
        )
        return
    if peer or any(map(is_video, files)):
        raise BadParameter("a comparison takes photos only, and no --peer")
    if plot:
        _protect(plot)
    with options.needs_extra("eval"):
        from maskwatch.lab import comparison
        from maskwatch.lab.datasets import DataSet
        from maskwatch.lab.plots import plot_comparison

    labelled = DataSet(labels, None, classes or (), skip_bad).to_score(split) if labels else None
    files = [str(photo.path) for photo in labelled] if labelled and not sources else files
    rows = comparison.compare(comparison.candidates(*choices, threads=threads, crowd=crowd), files, labelled)
    if as_json:
        outputs.write_json({"type": "comparison", "threads": threads, "rows": rows})
    else:
        _tabulate(rows)
    if plot:
        plot_comparison(rows, plot)


def _protect(plot: Path) -> None:
    """`--plot a.png b.png`, typed as if the option took no value, must not cost a photo."""
    if plot.suffix.lower() not in (".png", ".svg", ".pdf"):
        raise BadParameter("end it with .png, .svg or .pdf", param_hint="--plot")
    if plot.exists() and b"Matplotlib" not in plot.read_bytes():
        raise BadParameter(f"{plot} exists, and is not an earlier plot", param_hint="--plot")
    plot.parent.mkdir(parents=True, exist_ok=True)


def _tabulate(rows: list[dict[str, Any]]) -> None:
    titles = {name: name for name in NAMES} | {k: title for k, title in COMPARED.items() if rows[0].get(k) is not None}
    widths = {key: max(len(str(row[key])) for row in [titles, *rows]) for key in titles}
    for row in [titles, *rows]:
        print("  ".join(f"{row[key]!s:{'<' if key in NAMES else '>'}{width}}" for key, width in widths.items()))


def _time(checker: "Checker", files: list[str], peer: Path | None, as_json: bool) -> None:
    from maskwatch.lab import timing
    from maskwatch.media.sources import is_video

    rival, threads = None, checker.backend.threads
    if peer:
        from maskwatch.lab.peer import Peer

        rival = Peer(peer, threads).check
    for sort, rate in (("photos", "photos_per_second"), ("videos", "frames_per_cpu_second")):
        if chosen := [file for file in files if is_video(file) == (sort == "videos")]:
            times = (
                timing.time_videos(chosen, checker, rival)
                if sort == "videos"
                else timing.time_photos(chosen, {"maskwatch": checker.check} | ({"peer": rival} if rival else {}))
            )
            report: dict[str, Any] = {"type": sort, **checker.backend.running(), "threads": threads, "times": times}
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
