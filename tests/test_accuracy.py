"""The bundled weights against the figures that the project promises."""

import json
import subprocess
import sys

import cv2
import numpy as np
import pytest
import recognition
from conftest import invoke, records

from maskwatch.lab.datasets import Label, Photo, read_labels, read_pixels
from maskwatch.lab.figures import portrait_figures


def evaluate(labels, *options):
    return records(invoke("eval", labels, "--json", *options))[0]


@pytest.fixture(scope="module")
def scenes(data):
    return evaluate(data / "scenes/test.json")


def test_scenes(scenes):
    assert scenes["errors"] <= 16
    assert scenes["right"]["incorrect"] >= 70
    assert scenes["right"]["covered"] >= 55
    assert scenes["taken_for_mask"]["no_mask"] <= 1
    assert scenes["taken_for_mask"]["incorrect"] <= 8
    assert scenes["taken_for_mask"]["covered"] <= 10


def test_int8_costs_little(scenes, data):
    assert scenes["errors"] <= evaluate(data / "scenes/test.json", "--precision", "float")["errors"] + 1


def test_faces(data):
    figures = evaluate(data / "faces/test.csv")
    assert min(figures["right"]["mask"], figures["right"]["no_mask"]) >= 97
    assert figures["kind"] >= 90
    assert figures["medical_kept"] >= 95
    assert figures["cloth_taken_for_medical"] <= 12
    assert min(figures["bare_right_by_group"].values()) >= 95


def test_faces_that_fill_the_frame(data, checker):
    photos, right = read_labels(data / "faces/test.csv")[::4], []
    for side in (128, 1000):
        checked = []
        for photo in photos:
            labels = [Label(label.xyxy * side / 128, label.wear) for label in photo.labels]
            image = cv2.resize(read_pixels(photo), (side, side), interpolation=cv2.INTER_CUBIC)
            checked.append((Photo(photo.path, labels), checker.check(image).faces))
        right.append([portrait_figures(checked)["right"][wear] for wear in ("mask", "no_mask")])
    assert (np.subtract(*right) <= 2).all()


@pytest.mark.parametrize("labels", ["scenes/val.json", "faces/val.csv"])
def test_eval_agrees_with_the_data_sets_own_scorer(data, labels):
    labels = data / labels
    output = invoke("check", labels.with_suffix(""), "--json").stdout
    scorer = [sys.executable, data.parent / "tools/score.py", labels]
    theirs = json.loads(subprocess.run(scorer, input=output, capture_output=True, text=True, check=True).stdout)
    ours = evaluate(labels)
    assert {key: ours[key] for key in theirs} == theirs


def test_recognition(data, tmp_path):
    found = recognition.figures(data / "people", tmp_path, ("mfr2",))
    own, more = found["mfr2"], found["mfr2 among more"]
    assert (own["probes"], own["strangers"], more["enrolled"]) == (170, 83, own["enrolled"] + 1000)
    assert found["pairs"] >= 90 and own["rank 1"] >= 70 and own["named"] >= 35
    assert own["misnamed"] <= 1 and more["misnamed"] < 2
