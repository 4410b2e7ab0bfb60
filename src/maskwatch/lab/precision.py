"""Precision against recall for each wear, by COCO's rules at IoU 0.5."""

from typing import Any

import numpy as np
from faster_coco_eval import COCO, COCOeval_faster

from maskwatch.core.boxes import Floats
from maskwatch.core.words import SEEN_WEARS
from maskwatch.lab.figures import SMALLEST, Checked, counts

RECALLS = np.linspace(0, 1, 101)
CLASSES = (*SEEN_WEARS, "face")
"""`face` stands for finding faces, whatever they wear."""


def _entry(image: int, name: str, xyxy: Any, **more: float) -> dict[str, Any]:
    x1, y1, x2, y2 = map(float, xyxy)
    return {
        "image_id": image,
        "category_id": CLASSES.index(name),
        "bbox": [x1, y1, x2 - x1, y2 - y1],
        "area": 1,
        **more,
    }


def curves(checked: Checked) -> dict[str, Floats]:
    """Precision at each of `RECALLS`, for each class that has labels. A curve's mean is its AP50."""
    true, said = [], []
    for image, (photo, faces) in enumerate(checked):
        for label in photo.labels:
            true.append(_entry(image, "face", label.xyxy, iscrowd=int(not counts(label))))
            known = label.wear is not None and counts(label)  # any other face is left out of every wear's curve
            true += [
                _entry(image, w, label.xyxy, iscrowd=int(not known)) for w in SEEN_WEARS if not known or w is label.wear
            ]
        for face in faces:
            if face.box[3] - face.box[1] >= 0.75 * SMALLEST:
                said += [
                    _entry(image, name, face.box, score=face.score, iscrowd=0)
                    for name in (face.wear, "face")
                    if name in CLASSES
                ]
    frame = {"images": [{"id": i} for i in range(len(checked))], "categories": [{"id": i} for i in range(len(CLASSES))]}
    sets = [
        COCO(frame | {"annotations": [e | {"id": i} for i, e in enumerate(entries, 1)]}) for entries in (true, said)
    ]
    evaluation = COCOeval_faster(*sets, "bbox")
    evaluation.params.iouThrs, evaluation.params.recThrs, evaluation.params.maxDets = np.array([0.5]), RECALLS, [10_000]
    evaluation.evaluate()
    evaluation.accumulate()
    precision = evaluation.eval["precision"][0, :, :, 0, 0].T
    return {name: curve for name, curve in zip(CLASSES, precision, strict=True) if curve[0] >= 0}
