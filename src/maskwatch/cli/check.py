"""`maskwatch check`."""

from contextlib import ExitStack
from pathlib import Path
from typing import Annotated

from typer import Argument, BadParameter, Exit, Option

from maskwatch.cli import options, outputs
from maskwatch.core.errors import MediaError
from maskwatch.core.policy import Policy
from maskwatch.core.results import Record, error_record


def check(
    sources: Annotated[
        list[str], Argument(metavar="SOURCE...", help="Photos, folders, or patterns such as 'ward/*.jpg'.")
    ],
    as_json: options.Json = False,
    csv: Annotated[
        Path | None, Option(metavar="FILE", dir_okay=False, help="Also write a table, a row a face.")
    ] = None,
    save: Annotated[Path | None, Option(metavar="DIR", file_okay=False, help="Save annotated copies here.")] = None,
    policy: Annotated[Policy, Option(help="Which masks pass.", case_sensitive=False)] = Policy.ANY,
    crowd: options.Crowd = False,
    threads: options.Threads = None,
    model: options.Model = None,
    runtime: options.Runtime = None,
    precision: options.Precision = None,
) -> None:
    """Judge every face in photos.

    Exit status: 0 if all were read, whatever the verdicts; 1 if some were not; 2 for wrong usage.
    """
    from maskwatch import Checker, draw, read_photo
    from maskwatch.core.cores import map_in_order
    from maskwatch.media.progress import stderr, track
    from maskwatch.media.saving import save_copy
    from maskwatch.media.sources import expand, is_media

    files = expand(sources, leave_out=save)
    if csv and (is_media(csv) or (csv.exists() and any(Path(file).exists() and csv.samefile(file) for file in files))):
        raise BadParameter(f"{csv} is a source or has a photo's name; give one like out.csv", param_hint="--csv")
    workers, each = options.share_cores(threads, len(files))
    checker = Checker(policy, each, model=model, crowd=crowd, runtime=runtime, precision=precision)
    if save:
        save.mkdir(parents=True, exist_ok=True)

    def check_one(source: str) -> Record:
        try:
            image = read_photo(source)
            result = checker.check(image)
            saved = {"saved": str(save_copy(draw(image, result), save, source))} if save else {}
        except MediaError as error:
            return error_record(source, error)
        return result.to_record(source) | saved

    totals = outputs.Totals()
    sinks = [outputs.write_json if as_json else outputs.write_line, totals.add]
    with ExitStack() as stack:
        if csv:  # Excel needs the byte-order mark to read accents
            csv.parent.mkdir(parents=True, exist_ok=True)
            file = stack.enter_context(csv.open("w", encoding="utf-8-sig", errors="backslashreplace", newline=""))
            sinks.append(outputs.Table(file).add)
        for record in track(map_in_order(check_one, files, workers), "Checking", len(files)):
            for sink in sinks:
                sink(record)
    if len(files) != 1:
        (stderr.print if as_json else print)(str(totals))
    raise Exit(1 if totals.types["error"] else 0)
