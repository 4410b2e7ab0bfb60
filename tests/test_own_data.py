import numpy as np
import pytest
from conftest import HEAD, invoke, records
from exports import NAMES, export, put

from maskwatch import Checker
from maskwatch.core.errors import DataError
from maskwatch.lab.corpus import load_split
from maskwatch.lab.staging import staged


@pytest.fixture
def ward(masked, bare):
    """Five photos, which differ in their width."""
    return [(f"{i}.bmp", (masked, bare)[i % 2][:256, : 320 + i], [(NAMES[i % 2], HEAD)]) for i in range(5)]


@pytest.mark.parametrize(("layout", "figure"), [("roboflow yolo", "errors"), ("roboflow folders", "found")])
def test_eval_scores_the_held_out_split(layout, figure, ward, tmp_path):
    export(tmp_path, layout, {"train": ward[:3], "valid": ward[3:]})
    [figures] = records(invoke("eval", tmp_path, "--json"))
    assert (figures["faces"], figures["right"]["mask"], figures["right"]["no_mask"]) == (2, 100, 100)
    assert figure in figures
    assert records(invoke("eval", tmp_path, "--split", "train", "--json"))[0]["faces"] == 3


def test_recipes_get_the_labels_as_read_and_never_the_test_split(labelled, ward, tmp_path):
    ward[0][2][0] = ("N95", HEAD)
    export(tmp_path / "voc", "roboflow voc", {"train": ward[:2], "valid": ward[2:3], "test": ward[3:]})
    with staged(tmp_path / "voc", [], False, 1) as folder:
        train, val = (load_split(folder, split)[0] for split in ("train", "val"))
    assert [(e.labels[0].wear, e.labels[0].kind, *e.boxes[0]) for e in train + val] == [
        ("mask", "respirator", *HEAD),
        ("no_mask", None, *HEAD),
        ("mask", None, *HEAD),
    ]
    put(labelled / "faces/train.csv", "file,wear,kind,x1,y1,x2,y2,person\n../scenes/val/1.png,good,cloth,1,2,30,40,Al")
    with staged(labelled, ["good=mask"], False, 1) as folder:
        scenes, [portrait] = load_split(folder, "train")
    [label] = portrait.labels
    assert (len(scenes), label.wear, label.kind, label.person, *label.xyxy) == (3, "mask", "cloth", "Al", 1, 2, 30, 40)


@pytest.mark.parametrize(("face", "width"), [(400, 1000), (100, 1600), (40, 2000)])
def test_large_photos_are_held_as_small_as_their_faces_allow(face, width, tmp_path):
    photos = [("a.jpg", np.zeros((2000, 2000, 3), np.uint8), [(NAMES[0], [0, 0, face, face])])]
    with staged(export(tmp_path, "roboflow coco", {"train": photos, "valid": photos}), [], False, 1) as folder:
        [example], _ = load_split(folder, "train")
    assert (example.image.shape[1], example.boxes[0, 2]) == (width, face * width / 2000)


def test_bad_labels_stop_a_run_before_it_writes_anything(ward, tmp_path):
    put(export(tmp_path / "data", "labelimg yolo", {"": ward}) / "3.txt", "0 0.5 0.5")
    with pytest.raises(DataError, match=r"(?s)3\.txt: line 1.*--skip-bad"):
        invoke("train", "--fine-tune", "--data", tmp_path / "data", "--out", tmp_path / "model")
    assert not (tmp_path / "model").exists()


def test_fine_tuning_is_one_command_that_compares_and_keeps_kinds(ward, masked, tmp_path):
    data, out = export(tmp_path / "data", "kaggle voc", {"": ward}), tmp_path / "model"
    run = invoke("train", "--fine-tune", "--data", data, "--out", out, "--steps", 2, "--set", "batch=4")
    lines = [line.split() for line in run.stdout.splitlines()]
    assert lines[1][-2:] == ["before", "after"]
    assert ["Labelled", "faces", "1", "1"] in lines
    assert ["Errors", "per", "100", "faces", "0.0", "0.0"] in lines
    checker = Checker("medical", model=out)
    assert {network.path.parent for network in checker.backend.networks} == {out}
    assert checker.check(masked).faces[0].verdict == "pass"
