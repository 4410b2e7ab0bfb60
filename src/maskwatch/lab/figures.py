"""The figures by which results are judged against labels. docs/accuracy.md defines them."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from maskwatch.core import boxes
from maskwatch.core.results import Face
from maskwatch.core.words import SEEN_WEARS, Kind, Wear
from maskwatch.lab.datasets import Label, Photo

SAME_FACE = 0.35
"""IoU. Data sets draw boxes from the brow, the hairline or the whole head."""
SMALLEST = 16
"""Shorter faces, in pixels, count neither for nor against."""
LARGE = 48
MISSED = "missed"

Checked = Sequence[tuple[Photo, Sequence[Face]]]
Pair = tuple[Label, Face | None]
Figures = dict[str, Any]


def match(labels: Sequence[Label], faces: Sequence[Face]) -> tuple[list[Pair], list[Face]]:
    """Pairs each label with a face or None, the surest faces choosing first; and gives the faces left over."""
    faces = sorted(faces, key=lambda face: -face.score)
    true = np.reshape([label.xyxy for label in labels], (-1, 4))
    overlaps = boxes.iou(np.reshape([face.box for face in faces], (-1, 4)).astype(float), true)
    found, spare = {}, []
    for face, row in zip(faces, overlaps, strict=True):
        if row.max(initial=0) >= SAME_FACE:
            found[best := int(row.argmax())] = face
            overlaps[:, best] = 0
        else:
            spare.append(face)
    return [(label, found.get(i)) for i, label in enumerate(labels)], spare


def counts(label: Label) -> bool:
    """Whether a scene's label is one that must be found."""
    return not label.ignored and round(label.xyxy[3] - label.xyxy[1], 6) >= SMALLEST


def _percent(hits: Iterable[bool]) -> float | None:
    tally = Counter(hits)
    return round(100 * tally[True] / tally.total(), 1) if tally else None


def _wear_figures(pairs: list[Pair]) -> Figures:
    said = [(label.wear, face.wear if face else MISSED) for label, face in pairs if label.wear]
    seen, tally = [(true, wear) for true, wear in said if wear != MISSED], Counter(said)
    return {
        "right": {w: _percent(s == t for t, s in said if t == w) for w in SEEN_WEARS},
        "taken_for_mask": {
            w: _percent(s == Wear.MASK for t, s in seen if t == w) for w in SEEN_WEARS if w != Wear.MASK
        },
        "unsure": _percent(s == Wear.UNSURE for _, s in seen),
        "counts": dict(Counter(true for true, _ in said)),
        "confusion": {true: {wear: tally[true, wear] for wear in (*Wear, MISSED)} for true in SEEN_WEARS},
    }


def is_wrong(label: Label, face: Face) -> bool:
    """A proper mask reported as anything else, or the reverse, or doubt."""
    return label.wear is not None and (
        face.wear is Wear.UNSURE or (face.wear is Wear.MASK) != (label.wear is Wear.MASK)
    )


def scene_figures(checked: Checked) -> Figures:
    """Figures for photos in which every face is labelled."""
    pairs, false_faces = [], 0
    for photo, faces in checked:
        matched, spare = match(photo.labels, faces)
        pairs += [pair for pair in matched if counts(pair[0])]
        false_faces += sum(face.box[3] - face.box[1] >= SMALLEST for face in spare)
    missed = sum(face is None for _, face in pairs)
    wrong = sum(face is not None and is_wrong(label, face) for label, face in pairs)
    faults = {"errors": missed + wrong + false_faces, "missed": missed, "wrong": wrong, "false_faces": false_faces}
    per_100 = {name: round(100 * n / len(pairs), 1) if pairs else None for name, n in faults.items()}
    large = [face is not None for label, face in pairs if round(label.xyxy[3] - label.xyxy[1], 6) >= LARGE]
    finding = {"found_large": _percent(large), "false_per_photo": round(false_faces / max(1, len(checked)), 2)}
    return {"faces": len(pairs), **per_100, **finding, **_wear_figures(pairs)}


def _balanced(pairs: list[Pair], other: Wear, masks: tuple[Wear, ...]) -> float | None:
    """Balanced accuracy on the faces labelled `mask` or `other`, if a report among `masks` stands for the first."""
    said = [(label.wear, face.wear if face else Wear.UNSURE) for label, face in pairs]
    hits = [
        [s is not Wear.UNSURE and (s in masks) == (t is Wear.MASK) for t, s in said if t is w]
        for w in (Wear.MASK, other)
    ]
    return round(100 * float(np.mean([np.mean(each) for each in hits])), 1) if all(hits) else None


def _classifier_figures(pairs: list[Pair]) -> Figures:
    """The papers' measures. A badly worn mask is still a mask, though not a properly worn one."""
    worn = (Wear.MASK, Wear.INCORRECT)
    sources = {name: [p for p in pairs if p[0].source == name] for name in sorted({p[0].source for p in pairs} - {""})}
    return {
        "mask_or_not": _balanced(pairs, Wear.NO_MASK, worn),
        "mask_or_not_by_source": {name: _balanced(own, Wear.NO_MASK, worn) for name, own in sources.items()},
        "mask_or_incorrect": _balanced(pairs, Wear.INCORRECT, (Wear.MASK,)),
        "named": _percent(face is not None and face.person == label.person for label, face in pairs if label.person)
        if any(face and face.person for _, face in pairs)
        else None,
    }


def portrait_figures(checked: Checked) -> Figures:
    """Figures for photos in which chosen faces are labelled, with their kind and group where known."""
    pairs = [pair for photo, faces in checked for pair in match(photo.labels, faces)[0]]
    typed = [(label.kind, face.kind if face else None) for label, face in pairs if label.kind]
    medical = (Kind.SURGICAL, Kind.RESPIRATOR)
    bare = [
        (label.group, face is not None and face.wear is Wear.NO_MASK)
        for label, face in pairs
        if label.wear is Wear.NO_MASK
    ]
    groups = sorted({group for group, _ in bare} - {""})
    return {
        "faces": len(pairs),
        "found": _percent(face is not None for _, face in pairs),
        **_wear_figures(pairs),
        **_classifier_figures(pairs),
        "kind": _percent(true == said for true, said in typed),
        "medical_kept": _percent(said in medical for true, said in typed if true in medical),
        "cloth_taken_for_medical": _percent(said in medical for true, said in typed if true is Kind.CLOTH),
        "bare_right_by_group": {name: _percent(right for group, right in bare if group == name) for name in groups},
    }
