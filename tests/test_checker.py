import json
import os
import shutil
from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np
import pytest
from conftest import HEAD, records, spawn
from PIL import Image

from maskwatch import Checker, ModelError, draw
from maskwatch.core import boxes
from maskwatch.vision.models import BUNDLED


def overlap(face, box):
    return boxes.iou(np.array([face.box], float), np.array([box], float)).item()


@pytest.mark.parametrize(
    "options", [{}, {"precision": "float"}, {"runtime": "onnxruntime"}, {"crowd": True, "threads": 2}]
)
def test_the_three_demo_faces(options, bare, masked, nose_out):
    checker = Checker(**options)
    faces = [face for image in (bare, masked, nose_out) for face in checker.check(image).faces]
    assert [(face.wear, face.verdict) for face in faces] == [
        ("no_mask", "fail"),
        ("mask", "pass"),
        ("incorrect", "fail"),
    ]
    assert [face.kind for face in faces[:2]] == [None, "surgical"]
    assert all(overlap(face, HEAD) > 0.6 and face.score > 0.7 for face in faces)


def test_int8_is_right_without_vnni(masked, checker, tmp_path):
    cv2.imwrite(str(tmp_path / "a.png"), masked)
    [face] = records(spawn("check", tmp_path, "--json", env=os.environ | {"ONEDNN_MAX_CPU_ISA": "AVX2"}))[0]["faces"]
    assert face["wear"] == "mask"
    assert face["score"] == pytest.approx(checker.check(masked).faces[0].score, abs=0.02)


def test_every_form_of_input_gives_one_answer(checker, masked, tmp_path):
    path = tmp_path / "a.png"
    cv2.imwrite(str(path), masked)
    view = masked[..., ::-1].copy()[..., ::-1]
    forms = (path, str(path), path.read_bytes(), Image.open(path), view, cv2.cvtColor(masked, cv2.COLOR_BGR2BGRA))
    assert all(checker.check(form) == checker.check(masked) for form in forms)


@pytest.mark.parametrize("height", [16, 24, 60, 150, 200, 260, 400, 900])
def test_faces_of_every_size(checker, masked, height):
    scale = height / 115
    head = cv2.resize(masked[45:205, 145:305], None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    room = max(0, 384 - len(head))
    [face] = checker.check(cv2.copyMakeBorder(head, 0, room, 0, room, cv2.BORDER_REPLICATE)).faces
    assert overlap(face, (np.array(HEAD) - (145, 45, 145, 45)) * scale) > 0.5
    assert face.wear == "mask"


@pytest.mark.parametrize("left", [0, 330, 632])
def test_a_closer_look_finds_small_faces_and_keeps_the_rest_once(checker, bare, masked, left):
    scene = np.full((600, 800, 3), 150, np.uint8)
    small, large = (
        cv2.resize(photo[20:220, 125:325], (side, side), interpolation=cv2.INTER_AREA)
        for photo, side in ((masked, 56), (bare, 120))
    )
    scene[84:140, left : left + 168] = np.tile(small, (1, 3, 1))
    for x, y in ((20, 150), (340, 160), (660, 400)):  # about the closer look's edges, and far from it
        scene[y : y + 120, x : x + 120] = large
    assert sorted(face.wear for face in checker.check(scene).faces) == ["mask"] * 3 + ["no_mask"] * 3


def test_the_crowd_setting_finds_small_faces_in_a_large_picture(masked):
    crowd = np.tile(cv2.resize(masked[:320, 64:384], (64, 64), interpolation=cv2.INTER_AREA), (10, 20, 1))
    faces = Checker(crowd=True).check(cv2.copyMakeBorder(crowd, 0, 1500, 0, 2500, cv2.BORDER_CONSTANT)).faces
    assert 196 <= len(faces) <= 200
    assert sum(face.wear == "mask" for face in faces) >= 190


@pytest.mark.parametrize("shape", [(1, 1), (1, 5000), (5000, 2), (480, 640)])
def test_no_face_is_a_normal_result(checker, shape):
    result = checker.check(np.full((*shape, 3), 90, np.uint8))
    assert (result.height, result.width, result.faces) == (*shape, [])


def test_a_panorama_wider_than_a_short_integer(bare):
    wide = cv2.copyMakeBorder(bare[:256], 0, 0, 33_000, 0, cv2.BORDER_CONSTANT)
    assert [face.box[0] // 1000 for face in Checker(crowd=True).check(wide).faces] == [33]


def test_threads_share_a_checker_and_answers_do_not_drift(bare, masked, nose_out):
    checker, images = Checker(), [bare[:256, 100:356], masked[:256, 100:356], nose_out[:320]]
    expected = [checker.check(image) for image in images]
    with ThreadPoolExecutor(8) as pool:  # enough calls for a shape to get a model of its own
        assert list(pool.map(checker.check, images * 170)) == expected * 170


def test_the_policy_decides_the_verdict(masked):
    assert [Checker(policy).check(masked).faces[0].verdict for policy in ("medical", "respirator")] == ["pass", "fail"]


@pytest.mark.parametrize("options", [{"policy": "n95"}, {"threads": 0}, {"runtime": "tpu"}, {"min_score": 50}])
def test_wrong_options_are_refused(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        Checker(**options)


@pytest.mark.parametrize(
    ("manifest", "cause"),
    [
        (None, "not a model folder"),
        ("{", "not valid JSON"),
        pytest.param("[" * 100_000, "not valid JSON", id="nested"),
        ({"format": 1, "reader": {"int8": "x" * 300}}, "missing"),
        ({"format": 2}, "format"),
        ({"format": 1, "raeder": {}}, "unknown key"),
        ({"format": 1, "reader": {"int8": "gone.onnx"}}, "missing"),
        ({"format": 1, "reader": {"int8": "manifest.json"}}, "cannot load"),
        ({"format": 1, "reader": {"int8": "finder.int8.onnx"}}, "not a maskwatch reader"),
    ],
)
def test_a_bad_model_folder_names_its_fault(manifest, cause, tmp_path):
    shutil.copy(BUNDLED / "finder.int8.onnx", tmp_path)
    if manifest:
        (tmp_path / "manifest.json").write_text(manifest if isinstance(manifest, str) else json.dumps(manifest))
    with pytest.raises(ModelError, match=cause):
        Checker(model=tmp_path)


def test_drawing_marks_a_copy_in_the_verdicts_colour(checker, bare, masked):
    for image, strongest in ((bare, 2), (masked, 1)):
        before, result = image.copy(), checker.check(image)
        x1, _, x2, y2 = result.faces[0].box
        assert draw(image, result)[y2, (x1 + x2) // 2].argmax() == strongest
        assert (image == before).all()


def test_the_weights_fit_the_wheel():
    assert sum(path.stat().st_size for path in BUNDLED.iterdir()) < 9_500_000


def calls(checker, image):
    """How many crops each network after the finder reads."""
    counts = dict.fromkeys((network.role for network in checker.backend.networks[1:]), 0)

    def counting(role, session):
        def run(pixels):
            counts[role] += len(pixels)
            return session(pixels)

        return run

    for network in checker.backend.networks[1:]:
        network.session = counting(network.role, network.session)
    checker.check(image)
    return counts


def test_the_glance_spares_the_reader_a_bare_face_but_never_a_mask(bare, masked):
    assert calls(Checker(), bare[:256, 100:356])["reader"] == 0
    for side in (256, 56):
        assert calls(Checker(), cv2.resize(masked[:256, 100:356], (side, side), interpolation=cv2.INTER_AREA))["reader"]


def test_the_bundled_glance_does_not_overrule_another_reader(bare, tmp_path):
    shutil.copy(BUNDLED / "reader.int8.onnx", tmp_path)
    (tmp_path / "manifest.json").write_text(json.dumps({"format": 1, "reader": {"int8": "reader.int8.onnx"}}))
    assert list(calls(Checker(model=tmp_path), bare)) == ["reader"]
