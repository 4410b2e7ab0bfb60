"""Running a checker over labelled photos."""

from maskwatch.core.boxes import Floats
from maskwatch.core.cores import map_in_order
from maskwatch.core.results import Face
from maskwatch.lab.datasets import Photo, read_pixels
from maskwatch.lab.figures import Figures, portrait_figures, scene_figures
from maskwatch.lab.precision import curves
from maskwatch.media.progress import track
from maskwatch.vision.checker import Checker


def evaluate(
    checker: Checker, listed: list[Photo], workers: int = 1, given: bool = False
) -> tuple[Figures, dict[str, Floats]]:
    """The figures of what the checker reports, and precision curves that also take in the faces it scores too low.

    If the boxes are `given`, the finder does not run: each labelled face is read where its label puts it.
    """

    def check(photo: Photo) -> tuple[Photo, list[Face]]:
        pixels, known = read_pixels(photo), [not label.ignored for label in photo.labels]
        return photo, checker.read(pixels, photo.boxes[known]) if given else checker.check_down_to(0, pixels).faces

    results = map_in_order(check, listed, workers)
    checked = list(track(results, "Checking", len(listed)))
    reported = [(photo, [face for face in faces if face.score >= checker.min_score]) for photo, faces in checked]
    figures = portrait_figures(reported) if listed[0].portrait else scene_figures(reported)
    precision = curves(checked)
    return figures | {
        "ap50": {name: round(100 * float(curve.mean()), 1) for name, curve in precision.items()}
    }, precision
