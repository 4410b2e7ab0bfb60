import json
import re
import shutil

import numpy as np
import pytest
from conftest import HEAD
from exports import LAYOUTS, LINES, NAMES, ROBOFLOW, coco_text, export, put, voc_text, yolo_text
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from maskwatch.core import boxes
from maskwatch.core.errors import DataError
from maskwatch.core.words import Split
from maskwatch.lab.datasets import DataSet
from maskwatch.lab.datasets.splits import split_named

BOX = [10, 20, 50, 60]


def plain(shade=0):
    return np.full((80, 100, 3), shade, np.uint8)


def numbered(count, label=NAMES[0]):
    return [(f"{i}.png", plain(i), [(label, BOX)]) for i in range(count)]


def read(root, split=None, **options):
    [photos] = DataSet(root, **options).photos(split)
    return {p.path.name: [(f.wear, f.kind, *f.xyxy) for f in p.labels if not f.ignored] for p in photos}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_format_gives_the_same_labels(layout, tmp_path, masked, bare, nose_out):
    photos = [
        (f"ward 3.{i}_é.bmp", image[:300, :400], [(name, HEAD)])
        for i, (name, image) in enumerate(zip(NAMES, (masked, bare, nose_out), strict=True))
    ]
    export(tmp_path, layout, {"train": photos[:1], "valid": photos[1:2], "test": photos[2:]})
    found = dict(sorted(read(tmp_path).items()))
    assert list(found) == [name for name, _, _ in photos]
    assert [face[:2] for [face] in found.values()] == [("mask", None), ("no_mask", None), ("incorrect", None)]
    corners = np.array([face[2:] for [face] in found.values()])
    if "folders" in layout:  # the engine found these boxes
        assert boxes.iou(corners, np.array([HEAD])).min() > 0.6
    else:
        assert corners.tolist() == [HEAD] * 3
    if layout.startswith(("roboflow", "cvat")):
        assert [list(read(tmp_path, split)) for split in Split] == [[name] for name in found]


@pytest.mark.parametrize("layout", ["roboflow yolo", "cvat coco", "cvat yolo", "cvat ultralytics", "roboflow voc"])
def test_splits_may_number_their_photos_alike(layout, tmp_path):
    export(tmp_path, layout, {"train": numbered(2), "valid": numbered(2, NAMES[1])})
    assert read(tmp_path, Split.TRAIN) == {name: [("mask", None, *BOX)] for name in ("0.png", "1.png")}
    assert read(tmp_path, Split.VAL) == {name: [("no_mask", None, *BOX)] for name in ("0.png", "1.png")}
    next(path for path in tmp_path.rglob("1.png") if "valid" in str(path.relative_to(tmp_path))).unlink()
    with pytest.raises(DataError, match=r"valid.*1.*no such file"):
        read(tmp_path)


def test_a_missing_validation_split_is_a_fifth_in_any_format_and_keeps_copies_together(tmp_path):
    photos = numbered(10) + [(f"copy {name}", image, faces) for name, image, faces in numbered(10)]
    held = [
        set(read(export(tmp_path / layout, layout, {"train": photos}), Split.VAL))
        for layout in ("kaggle voc", "cvat yolo", "label studio coco")
    ]
    assert held[0] == held[1] == held[2]
    assert len(held[0]) == 4 and len({name.removeprefix("copy ") for name in held[0]}) == 2
    assert set(read(tmp_path / "kaggle voc", Split.TRAIN)) == {name for name, _, _ in photos} - held[0]


def test_the_test_split_never_stands_in_for_validation(tmp_path):
    augmented = [(f"{i // 2}_jpg.rf.{i}.png", plain(i), [(NAMES[0], BOX)]) for i in range(10)]
    export(tmp_path, "roboflow yolo", {"train": augmented, "test": numbered(3)})
    first, second = read(tmp_path, Split.VAL)
    assert first[:8] == second[:8] and ".rf." in first
    assert len(read(tmp_path, Split.TRAIN)) == 8
    assert DataSet(tmp_path).held_out() is Split.TEST


def test_data_yaml_names_a_split(tmp_path):
    export(tmp_path, "cvat ultralytics", {"monday": numbered(3), "friday": [("a.png", plain(), [])]})
    for name in ("monday.txt", "friday.txt"):
        (tmp_path / name).unlink()
    put(tmp_path / "data.yaml", "train: images/monday\nval: C:\\sets\\ward\\images\\friday\nnames:\xa0[yes, no]")
    assert read(tmp_path / "data.yaml", Split.VAL, classes=["yes=mask"]) == {"a.png": []}


@pytest.mark.parametrize(
    ("layout", "path"),
    [
        ("roboflow coco", "valid/_annotations.coco.json"),
        ("cvat coco", "annotations/instances_valid.json"),
        ("label studio coco", "result.json"),
        ("roboflow yolo", "valid"),
    ],
)
def test_one_part_of_an_export(layout, path, tmp_path):
    export(tmp_path, layout, {"valid": numbered(1)})
    assert read(tmp_path / path) == {"0.png": [("mask", None, *BOX)]}


@pytest.mark.parametrize(
    "line",
    [
        "\ufeff0 0.3 0.5 0.4 0.5\r\n\r\n",
        "0\t0,3  0,5\t0,4 0,5",
        "0.0 3e-1 .5 0.4 0.5 0.93",
        "0 0.1 0.25 0.5 0.25 0.5 0.75 0.1 0.75",
    ],
)
def test_yolo_lines_as_tools_write_them(line, tmp_path):
    put(export(tmp_path, "labelimg yolo", {"": numbered(1)}) / "0.txt", line)
    assert read(tmp_path) == {"0.png": [("mask", None, *BOX)]}


@pytest.mark.parametrize(
    ("name", "wear", "kind"),
    [("WithMask", "mask", None), ("NO-Mask", "no_mask", None), ("N95", "mask", "respirator"), ("face", None, None)],
)
def test_usual_names(name, wear, kind, tmp_path):
    assert read(export(tmp_path, "kaggle voc", {"": numbered(1, name)})) == {"0.png": [(wear, kind, *BOX)]}


def test_unknown_names_are_named_with_how_to_map_them(tmp_path):
    export(tmp_path, "kaggle voc", {"": [("a.png", plain(), [("Mit Maske", BOX), ("helmet", BOX)])]})
    with pytest.raises(DataError, match=r"(?s)a\.xml.*'Mit Maske'.*'helmet'.*--class \"Mit Maske=mask\""):
        read(tmp_path, skip_bad=True)
    assert read(tmp_path, classes=["mit maske=Mask", "helmet=skip"]) == {"a.png": [("mask", None, *BOX)]}
    with pytest.raises(DataError, match="NAME=WORD"):
        read(tmp_path, classes=["helmet=hat"])


def test_face_beside_only_masks_is_not_guessed(tmp_path):
    export(tmp_path, "kaggle voc", {"": [("a.png", plain(), [("face", BOX), ("face_mask", BOX)])]})
    with pytest.raises(DataError, match="--class face=no_mask"):
        read(tmp_path)
    assert [face[0] for face in read(tmp_path, classes=["face=no_mask"])["a.png"]] == ["no_mask", "mask"]


def test_yolo_without_a_class_list_asks_what_the_numbers_mean(tmp_path):
    (export(tmp_path, "labelimg yolo", {"": numbered(1)}) / "classes.txt").unlink()
    with pytest.raises(DataError, match='--class "0=mask"'):
        read(tmp_path)
    assert read(tmp_path, classes=["0=incorrect"])["0.png"][0][0] == "incorrect"


def test_class_folders_within_others(tmp_path):
    for folder in ("mask/with_mask/day 1", "mask/incorrect/surgical", "mask/helmet", "mask/cloth/no_mask"):
        put(tmp_path / folder / f"{folder[5]}.png", plain())
    with pytest.raises(DataError, match="unknown category 'helmet'"):
        read(tmp_path)
    assert read(tmp_path, classes=["helmet=skip"]) == {
        "c.png": [("no_mask", None, 0, 0, 100, 80)],
        "i.png": [("incorrect", "surgical", 0, 0, 100, 80)],
        "w.png": [("mask", None, 0, 0, 100, 80)],
    }


GOOD = voc_text("", plain(), [(NAMES[0], BOX)])


@pytest.mark.parametrize(
    ("layout", "faults"),
    [
        (
            "labelimg yolo",
            {
                "0.txt": ("0 30 40 40 40", "line 1: .*not pixels"),
                "1.txt": ("0 .3 .5 .4 .5\n9 .3 .5 .4 .5", "line 2: .*no class 9"),
                "2.txt": ("0 .3 .5 .4", "line 1: expected"),
                "3.txt": ("0 .3 .5 0 .5", "line 1: .*no area"),
                "4.txt": ("0 .3 .5 nan .5", "line 1: .*finite"),
                "5.png": ("not a photo", "not an image"),
                "gone.txt": ("", ".*no such file"),
            },
        ),
        (
            "labelimg voc",
            {
                "0.xml": (GOOD[:-9], ".*line"),
                "1.xml": (GOOD.replace(">50<", ">5<"), "object 1: .*larger"),
                "2.xml": (GOOD.replace("<ymin>20</ymin>", ""), "object 1: bndbox.ymin"),
                "3.xml": (GOOD.replace(">100<", ">200<"), "made for 200 x 80"),
                "4.xml": (GOOD.replace(">10<", ">110<").replace(">50<", ">150<"), "a box lies outside"),
                "5.xml": (GOOD.replace("with_mask", ""), "object 1: name"),
            },
        ),
    ],
)
def test_every_bad_file_is_named_at_once(layout, faults, tmp_path):
    export(tmp_path, layout, {"": numbered(7)})
    for name, (text, _) in faults.items():
        put(tmp_path / name, text)
    with pytest.raises(DataError, match=f"{len(faults)} faults") as raised:
        read(tmp_path)
    for name, (_, cause) in faults.items():
        raised.match(f"{name}: {cause}")
    assert list(read(tmp_path, skip_bad=True)) == ["6.png"]


def test_labels_are_for_the_upright_photo(tmp_path):
    export(tmp_path, "labelimg yolo", {"": [("a.jpg", plain(), [(NAMES[0], BOX)])]})
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.new("RGB", (80, 100)).save(tmp_path / "a.jpg", exif=exif)
    assert read(tmp_path) == {"a.jpg": [("mask", None, *BOX)]}


def test_unlabelled_photos_are_not_taken_for_background(tmp_path, capsys):
    export(tmp_path, "label studio yolo", {"": [*numbered(2), ("empty.png", plain(), [])]})
    (tmp_path / "labels/1.txt").unlink()
    assert read(tmp_path) == {"0.png": [("mask", None, *BOX)], "empty.png": []}
    assert "Left out 1 photo without labels" in capsys.readouterr().err


def test_folders_that_cannot_be_read(tmp_path):
    export(tmp_path, "label studio yolo", {"": numbered(1)})
    put(tmp_path / "obj.names", "\n".join(reversed(LINES.split())))
    with pytest.raises(DataError, match="name its classes differently"):
        read(tmp_path)
    shutil.rmtree(tmp_path / "labels")
    with pytest.raises(DataError, match="holds no labels"):
        read(tmp_path)


def test_an_emptied_coco_file_is_not_a_missing_split(tmp_path):
    put(export(tmp_path, "roboflow coco", {"train": numbered(5), "valid": []}) / "valid/_annotations.coco.json", "")
    with pytest.raises(DataError, match=r"coco\.json: Invalid JSON"):
        read(tmp_path, Split.TRAIN)


def test_a_split_is_known_however_its_folder_is_spelt():
    names = ("TestSet", "testset", "testImages", "TEST", "Val_Data", "trainingdata", "contest", "trainval")
    assert [split_named([name]) for name in names] == ["test"] * 4 + ["val", "train", None, None]


def test_one_coco_file_keeps_its_test_folder_out_and_queries_face(tmp_path):
    def write(*classes):
        coco = {
            "categories": [{"id": i, "name": name} for i, name in enumerate(classes)],
            "images": [{"id": i, "file_name": file} for i, file in enumerate(files)],
            "annotations": [{"image_id": i, "category_id": i % 2, "bbox": [0, 0, 9, 9]} for i in range(3)],
        }
        (tmp_path / "all.json").write_text(json.dumps(coco))
        return tmp_path / "all.json"

    files = [f"{split}/{split}.png" for split in ("train", "val", "test")]
    for file in files:
        (tmp_path / file).parent.mkdir()
        Image.new("RGB", (20, 20)).save(tmp_path / file)
    labelled = DataSet(write("mask", "no_mask"))
    assert [entry.photo.path.stem for entry in labelled.split(Split.TRAIN)] == ["train"]
    assert len(labelled.to_score()) == 3
    with pytest.raises(DataError, match="may mean a bare face"):
        DataSet(write("mask", "face"))


HEADER = "file,wear,x1,y1,x2,y2\n"
COCO = coco_text(numbered(2))
LONG = "x" * 300


def damaged(root, name, text):
    """What to read for the photos `0.png` and `1.png` with this label file."""
    for file, image, faces in numbered(2):
        put(root / file, image)
        if name.endswith(".yaml"):
            put((root / file).with_suffix(".txt"), yolo_text(file, image, faces))
    put(root / name, text)
    return root if name.endswith(".xml") else root / name


DAMAGE = [
    ("0.xml", '<?xml version="1.0" encoding="ANSI"?>' + GOOD, "0.xml: unknown encoding: ANSI: save it as UTF-8"),
    ("data.yaml", "names: " + "[" * 600, "data.yaml: nested too deeply"),
    ("data.yaml", f"val: {LONG}\nnames: [helmet]", "unknown category 'helmet'"),
    ("a.csv", f"{HEADER}{LONG},mask,1,2,30,40", "too long|no such file"),
    ("a.json", COCO.replace("0.png", LONG), "too long|no such file"),
    ("0.xml", GOOD.replace(">50<", ">5050<"), "0.xml: a box lies outside"),
    ("a.csv", HEADER + "0.png,mask,0.1,0.25,0.5,0.75", "a.csv: the boxes of 0.png must be in pixels"),
    ("a.json", COCO.replace("10, 20, 40, 40", "0.8, 0.5, 0.3, 0.5"), "a.json: the boxes of 0.png must be in pixels"),
]


@pytest.mark.parametrize(("name", "text", "cause"), DAMAGE, ids=[cause for *_, cause in DAMAGE])
def test_damage_is_named(name, text, cause, tmp_path):
    with pytest.raises(DataError, match=cause):
        DataSet(damaged(tmp_path, name, text)).photos(Split.VAL, None)


@pytest.mark.parametrize("whole_folder", [False, True])
@pytest.mark.parametrize(
    ("part", "more", "cause"),
    [
        ("images", {"id": 2, "file_name": "1.png"}, "1.png is also labelled"),
        ("annotations", {"image_id": 1.0, "category_id": 1, "bbox": [1, 2]}, "annotations.2.bbox"),
    ],
)
def test_a_photo_with_a_fault_is_left_out_whole(part, more, cause, whole_folder, tmp_path):
    coco = json.loads(COCO)
    coco[part].append(more)
    file = damaged(tmp_path, "a.json", json.dumps(coco))
    with pytest.raises(DataError, match=cause):
        read(tmp_path if whole_folder else file)
    assert list(read(tmp_path if whole_folder else file, skip_bad=True)) == ["0.png"]


@pytest.mark.parametrize("spellings", [("\xe9", "e\u0301"), ("e\u0301", "\xe9")])
@pytest.mark.parametrize("name", ["a.json", "a.csv"])
def test_an_accent_in_either_spelling(name, spellings, tmp_path):
    written, saved = (f"{stem}.png" for stem in spellings)
    put(tmp_path / saved, plain())
    put(tmp_path / "a.json", coco_text([(written, plain(), [(NAMES[0], BOX)])]))
    put(tmp_path / "a.csv", f"{HEADER}{written},mask,10,20,50,60")
    assert list(read(tmp_path / name).values()) == [[("mask", None, *BOX)]]


def test_links_are_followed_but_not_in_circles(tmp_path):
    root = export(tmp_path / "set", "label studio voc", {"": numbered(1)})
    (root / "images").rename(tmp_path / "elsewhere")
    for name, target in (("images", tmp_path / "elsewhere"), ("images/back", root), ("above", tmp_path)):
        (root / name).symlink_to(target, target_is_directory=True)
    assert read(root) == {"0.png": [("mask", None, *BOX)]}


def test_names_of_signs_alone_are_told_apart(tmp_path):
    export(tmp_path, "kaggle voc", {"": [("a.png", plain(), [("+", BOX), ("-", BOX)])]})
    assert [face[0] for face in read(tmp_path, classes=["+=mask", "-=no_mask"])["a.png"]] == ["mask", "no_mask"]


SOUND = {"0.xml": GOOD, "a.json": COCO, "a.csv": HEADER + "0.png,mask,10,20,50,60", "data.yaml": ROBOFLOW}
ODD = ["", "NaN", "1e39", "-1e308", "0.5", "-7", "900", "null", "true", "[]", "{}", "\0", '"', "[" * 600, LONG]


@given(st.sampled_from(list(SOUND)), st.data(), st.sampled_from(ODD))
def test_an_odd_value_gives_sound_boxes_or_a_data_error(tmp_path_factory, name, data, odd):
    text, root = SOUND[name], tmp_path_factory.mktemp("odd")
    start, end = data.draw(st.sampled_from([word.span() for word in re.finditer(r"\d+|mask|train", text)]))
    try:
        for faces in read(damaged(root, name, text[:start] + odd + text[end:])).values():
            assert all(-100 <= x1 < x2 <= 200 and -100 <= y1 < y2 <= 180 for *_, x1, y1, x2, y2 in faces)
    except DataError as error:
        assert str(root) in str(error)
