"""`maskwatch check`."""

import os
import signal
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Annotated

from typer import Argument, BadParameter, Exit, Option

from maskwatch.cli import options, outputs
from maskwatch.core.policy import Policy
from maskwatch.core.results import Record
from maskwatch.core.rules import GRACE, WHOLE, Rules, Zone

INTERRUPTED = 130


def _zone(text: str) -> Zone:
    try:
        x1, y1, x2, y2 = map(float, text.strip("()[] ").split(","))
        return Zone(x1, y1, x2, y2)
    except ValueError as error:
        raise BadParameter(
            "give the top left and bottom right corners, as in 100,0,540,480 or 0.25,0,0.75,1"
        ) from error


def check(
    sources: Annotated[
        list[str],
        Argument(
            metavar="SOURCE",
            help="Photos, videos, folders, patterns, rtsp:// or http:// addresses, or a webcam's number.",
        ),
    ],
    as_json: options.Json = False,
    csv: Annotated[
        Path | None, Option(metavar="FILE", dir_okay=False, help="Also write a table, a row a face or visit.")
    ] = None,
    report: Annotated[Path | None, Option(metavar="FILE", dir_okay=False, help="Also write an HTML page.")] = None,
    save: Annotated[Path | None, Option(metavar="DIR", file_okay=False, help="Save annotated copies here.")] = None,
    blur: Annotated[bool, Option("--blur", help="Blur the faces in the saved copies.")] = False,
    policy: Annotated[
        Policy | None, Option(case_sensitive=False, help="Which masks pass.  [default: any; medical for a gate]")
    ] = None,
    grace: Annotated[float, Option(metavar="SECONDS", help="How long a breach a visit may have and pass.")] = GRACE,
    zone: Annotated[
        Zone | None,
        Option(metavar="X1,Y1,X2,Y2", parser=_zone, help="Count only faces here: pixels, or shares up to 1."),
    ] = None,
    gate: Annotated[bool, Option("--gate", help="Say when a gate should open and close. Never for an exit.")] = False,
    near: Annotated[
        float | None,
        Option(metavar="PIXELS", help="The least face height at the gate.  [default: a tenth of the shorter side]"),
    ] = None,
    identify: options.Identify = False,
    data: options.Data = None,
    embedder: options.Embedder = None,
    crowd: options.Crowd = False,
    threads: options.Threads = None,
    cluster: Annotated[str | None, Option(metavar="ADDRESS", help="Run on this Dask scheduler's workers.")] = None,
    model: options.Model = None,
    runtime: options.Runtime = None,
    precision: options.Precision = None,
) -> None:
    """Judge every face in photos, and every visit in videos and cameras.

    Exit status: 0 if all were read, whatever the verdicts; 1 if some were not; 2 for wrong usage; 130 after Ctrl-C.
    """
    from maskwatch.media.progress import progress_bar, stderr
    from maskwatch.media.sources import expand
    from maskwatch.streams.jobs import Job, Runner
    from maskwatch.streams.local import run_locally

    try:
        rules = Rules(policy or Policy.ANY.as_default(gate), grace, zone or WHOLE, gate, near)
    except ValueError as error:
        raise BadParameter(str(error)) from error
    if blur and not save:
        raise BadParameter("--blur changes only saved copies; add --save DIR")
    if identify and cluster:
        raise BadParameter("--identify keeps the gallery on this machine, so it cannot run on a --cluster")
    if embedder and not identify:
        raise BadParameter("--embedder serves only --identify")
    files = expand(sources, leave_out=save)
    _protect(files, csv, report)
    job, stop = Job(rules, save, blur, model, crowd, runtime, precision), threading.Event()
    if cluster:
        with options.needs_extra("cluster"):
            from maskwatch.streams.cluster import run_on_cluster
    else:
        workers, each = options.share_cores(threads, len(files))
        runner = Runner(job, each, stop)
        if identify:
            from maskwatch.people.gallery import Gallery

            runner.identifier = gallery = Gallery(options.data_folder(data), runner.checker, embedder=embedder)
            if not gallery.matcher().names:
                stderr.print(f"Nobody is enrolled in {gallery.store.folder}: see `maskwatch people add`")
    if save:
        save.mkdir(parents=True, exist_ok=True)
    totals = outputs.Totals()
    with ExitStack() as stack:
        stack.enter_context(_stopping_gently(stop))
        sinks: list[outputs.Sink] = [totals.add]
        sinks += [stack.enter_context(outputs.table(csv))] if csv else []
        sinks += [stack.enter_context(outputs.report(report, rules))] if report else []
        sinks.append(outputs.write_json if as_json else outputs.write_line)

        def emit(record: Record) -> None:
            for sink in sinks:
                sink(record)

        advance = stack.enter_context(progress_bar("Checking", len(files)))
        if cluster:
            run_on_cluster(cluster, job, files, stop, emit, advance)
        else:
            run_locally(runner, files, workers, emit, advance)
    if len(files) != 1 or not (totals.types["photo"] or totals.types["error"]):
        (stderr.print if as_json else print)(str(totals))
    raise Exit(INTERRUPTED if stop.is_set() else 1 if totals.types["error"] else 0)


def _protect(files: list[str], *written: Path | None) -> None:
    """`--csv a.jpg b.jpg`, typed as if the option took no value, must not cost a photo."""
    from maskwatch.media.addresses import is_url
    from maskwatch.media.sources import is_media

    paths = [path for path in written if path]
    if len({path.resolve() for path in paths}) < len(paths):
        raise BadParameter("--csv and --report name the same file")
    for path in paths:
        is_source = path.exists() and any(os.path.exists(file) and path.samefile(file) for file in files)
        if path.is_file():
            with path.open("rb") as existing:
                is_source |= b"\0" in existing.read(4096)  # no earlier table or page, whatever it is
        if is_source or is_media(path) or is_url(path.as_posix().replace(":/", "://", 1)):
            raise BadParameter("--csv and --report need a file of their own, such as out.csv or out.html")


@contextmanager
def _stopping_gently(stop: threading.Event) -> Iterator[None]:
    """The first Ctrl-C or SIGTERM lets visits close and files be finished. A second ends the process at once."""

    def on_signal(number: int, _: object) -> None:
        stop.set()
        signal.signal(number, signal.SIG_DFL)

    before = {number: signal.signal(number, on_signal) for number in (signal.SIGINT, signal.SIGTERM)}
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
