import time

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from maskwatch import Kind, Policy, Wear
from maskwatch.core import boxes
from maskwatch.core.cores import map_in_order
from maskwatch.core.phrases import percent
from maskwatch.media.resample import move, placement, warp


@pytest.mark.parametrize(
    ("wear", "kind", "verdicts"),
    [
        ("mask", "respirator", "pass pass pass"),
        ("mask", "surgical", "pass pass fail"),
        ("mask", "cloth", "pass fail fail"),
        ("mask", None, "pass unsure unsure"),
        ("incorrect", "respirator", "fail fail fail"),
        ("no_mask", None, "fail fail fail"),
        ("covered", None, "fail fail fail"),
        ("unsure", "respirator", "unsure unsure unsure"),
    ],
)
def test_policies(wear, kind, verdicts):
    said = [Policy(name).judge(Wear(wear), kind and Kind(kind)) for name in ("any", "medical", "respirator")]
    assert said == verdicts.split()


@pytest.mark.parametrize(
    ("share", "whole", "finer"),
    [(0.75, "75%", "75.0%"), (0.996, "99%", "99.6%"), (0.9999, "99%", "99.9%"), (1, "100%", "100%")],
)
def test_no_failure_is_rounded_away(share, whole, finer):
    assert (percent(share, 0), percent(share, 1)) == (whole, finer)


@given(st.lists(st.tuples(*[st.integers(1, 40)] * 5), max_size=90))
def test_suppression_keeps_boxes_apart_and_drops_only_for_a_better_one(rows):
    table = np.reshape(rows, (-1, 5)).astype(float)
    xyxy, scores = boxes.around(table[:, :2], table[:, 2:4]), table[:, 4]
    kept = boxes.suppress(xyxy, scores, 0.3501)
    overlap = boxes.iou(xyxy, xyxy[kept])
    assert (overlap[kept] - np.eye(len(kept)) <= 0.3501).all()
    assert ((overlap > 0.3501) & (scores[kept] >= scores[:, None])).any(1).all()


def test_a_box_inside_a_better_one_is_dropped():
    xyxy = np.array([[0, 0, 100, 100], [10, 10, 30, 30], [90, 0, 190, 100.0]])
    assert boxes.suppress(xyxy, np.array([0.9, 0.8, 0.7]), 1, 0.7).tolist() == [0, 2]


@given(st.floats(0.3, 2), st.floats(-40, 40), st.booleans())
def test_pixels_and_points_move_together(scale, degrees, mirror):
    image = np.zeros((600, 600, 3), np.uint8)
    image[290:320, 280:310] = 255
    matrix = placement(np.array([300.0, 300.0]), (50, 50), scale, degrees, mirror)
    ink = warp(image, matrix, 100, 100)[..., 0]
    centre = [np.average(np.arange(100) + 0.5, weights=ink.sum(axis)) for axis in (0, 1)]
    assert centre == pytest.approx(move(np.array([295, 305]), matrix), abs=0.4)


def test_parallel_map_keeps_order_and_does_not_run_far_ahead():
    started = []
    results = map_in_order(lambda i: started.append(i) or time.sleep(0.01 * (i == 0)) or i, range(500), 2)
    assert next(results) == 0
    assert len(started) < 30
    assert list(results) == list(range(1, 500))
