"""`maskwatch export`."""

from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Annotated

from typer import BadParameter, Option

from maskwatch.cli import options, outputs
from maskwatch.core.phrases import counted
from maskwatch.core.words import Format, Precision

MOST_PHOTOS = 200


def export(
    format: Annotated[Format, Option(case_sensitive=False, help="The sort of files to write.")] = Format.ONNX,
    precision: Annotated[
        Precision, Option(case_sensitive=False, help="float16 is OpenVINO's, dynamic LiteRT's. A Coral needs int8.")
    ] = Precision.FLOAT,
    model: options.Model = None,
    out: Annotated[
        Path | None,
        Option(metavar="DIR", file_okay=False, help="A new model folder.  [default: runs/FORMAT-PRECISION]"),
    ] = None,
    photos: Annotated[
        Path | None,
        Option(metavar="DIR", exists=True, help="Photos to check the result on, and to set int8 ranges by."),
    ] = None,
    as_json: options.Json = False,
) -> None:
    """Convert a model for another runtime or device.

    The result is checked against its source, and serves as `--model DIR`.
    """
    from maskwatch.media.photos import SAMPLE, read_named
    from maskwatch.media.sources import expand, is_video

    files = [file for file in expand([str(photos or SAMPLE)]) if not is_video(file)]
    if not files:
        raise BadParameter(f"{photos} holds no photo", param_hint="--photos")
    count, out = min(len(files), MOST_PHOTOS), out or Path("runs", f"{format}-{precision}")
    spread = [partial(read_named, files[i * len(files) // count]) for i in range(count)]
    options.share_cores(1, 1)
    with options.needs_extra("export"):
        from maskwatch.lab.convert.folders import convert

        report = convert(model, out, format, precision, spread)
    if as_json:
        outputs.write_json(
            {"type": "export", "out": str(out), "format": format, "precision": precision} | asdict(report)
        )
        return
    for network in report.networks:
        print(f"{network.file:26}{network.bytes / 1e6:7.2f} MB   outputs {network.error:.2%} from the source's")
    print(f"In {counted(report.photos, 'photo')}, {report.changed} of {counted(report.faces, 'face')} changed.")
    print(f"Wrote {out}. Use it with --model {out}")
