"""`maskwatch eval`."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from maskwatch.cli import options, outputs

TITLES = {
    "faces": "Labelled faces",
    "errors": "Errors per 100 faces",
    "missed": "  missed",
    "wrong": "  wrong",
    "false_faces": "  false faces",
    "found_large": "Found from 48 px, %",
    "false_per_photo": "False faces a photo",
    "found": "Found, %",
    "right": "Found and right, %",
    "taken_for_mask": "Taken for a mask, %",
    "unsure": "Unsure, %",
    "mask_or_not": "Mask or not, %",
    "mask_or_not_by_source": "  by source",
    "mask_or_incorrect": "Mask or incorrect, %",
    "named": "Named right, %",
    "kind": "Right kind, %",
    "medical_kept": "Medical kept, %",
    "cloth_taken_for_medical": "Cloth taken for medical, %",
    "bare_right_by_group": "Bare right by group, %",
    "ap50": "AP50",
}


def _show(figures: dict[str, Any]) -> None:
    for key, title in TITLES.items():
        value = figures.get(key)
        if isinstance(value, dict):
            value = ", ".join(f"{name} {number}" for name, number in value.items() if number is not None) or None
        if value is not None:
            print(f"{title:28}{outputs.printable(str(value))}")
    rows = figures["confusion"]
    print(f"\n{'Labelled, reported as':22}" + "".join(f"{said:>10}" for said in rows["mask"]))
    for true, row in rows.items():
        print(f"{true:22}" + "".join(f"{count:10}" for count in row.values()))


def compare(before: dict[str, Any], after: dict[str, Any]) -> None:
    """Prints two models' figures for the same photos, side by side."""
    print(f"{'On the validation photos':32}{'before':>8}{'after':>8}")
    for key, title in TITLES.items():
        values = before.get(key)
        for name in values if isinstance(values, dict) else [""]:
            old, new = (each[key].get(name) if name else each.get(key) for each in (before, after))
            if old is not None and new is not None:
                print(f"{f'{title} {name}':32}{old:8}{new:8}")
    if (after["errors"] or 0) > (before["errors"] or 0):
        print("The bundled model made fewer errors. Keep to it, or label more photos.")


def evaluate(
    labels: Annotated[
        Path,
        Argument(
            metavar="LABELS",
            exists=True,
            help="A folder of COCO, Pascal VOC, YOLO or class folders; or a COCO file or CSV.",
        ),
    ],
    photos: Annotated[
        Path | None,
        Option(metavar="DIR", exists=True, file_okay=False, help="Where the photos are, if not with the labels."),
    ] = None,
    split: options.Split = None,
    classes: options.Classes = None,
    skip_bad: options.SkipBad = False,
    plots: Annotated[
        Path | None, Option(metavar="DIR", file_okay=False, help="Draw the confusion matrix and curves here.")
    ] = None,
    given: Annotated[
        bool, Option("--boxes", help="Read the labelled boxes, to measure the reader without the finder.")
    ] = False,
    as_json: options.Json = False,
    crowd: options.Crowd = False,
    threads: options.Threads = None,
    model: options.Model = None,
    runtime: options.Runtime = None,
    precision: options.Precision = None,
) -> None:
    """Measure accuracy on labelled photos."""
    from maskwatch import Checker

    with options.needs_extra("eval"):
        from maskwatch.lab import evaluation
        from maskwatch.lab.datasets import DataSet

        if plots:
            from maskwatch.lab.plots import plot_confusion, plot_curves

            plots.mkdir(parents=True, exist_ok=True)

    _, cores = options.share_cores(threads, 1)
    checker = Checker(model=model, crowd=crowd, runtime=runtime, precision=precision)
    listed = DataSet(labels, photos, classes or (), skip_bad).to_score(split, cores)
    figures, curves = evaluation.evaluate(checker, listed, cores, given)
    (outputs.write_json if as_json else _show)(figures)
    if plots:
        plot_confusion(figures["confusion"], plots / "confusion.png")
        plot_curves(curves, plots / "precision-recall.png")
