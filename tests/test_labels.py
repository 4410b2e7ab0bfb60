import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from maskwatch.core.errors import DataError
from maskwatch.lab.datasets import read_labels

TABLE = "file,wear,kind,x1,y1,x2,y2\na/é.jpg,no_mask,,1,2,30,40\nb.jpg,mask,cloth,5,6,70,80\n"


def read(tmp_path, text, name="labels.csv"):
    (tmp_path / name).write_bytes(text.encode() if isinstance(text, str) else text)
    photos = read_labels(tmp_path / name)
    return [(p.path.relative_to(tmp_path).as_posix(), f.wear, f.kind, *f.xyxy) for p in photos for f in p.labels]


@pytest.mark.parametrize(
    "text",
    [
        TABLE,
        "\ufeff" + TABLE.replace("\n", "\r\n").replace("/", "\\"),
        TABLE.replace(",", ";").replace("30", "30,0"),
        TABLE.replace(",", "\t"),
        TABLE.replace(",", " , ").replace("no_mask", "No mask").replace("file", "File"),
        TABLE.replace("y2", "y2,synthetic,note").replace("40", '40,0.0,"late,\nblurred"'),
        "Ward 3 labels\n\n" + TABLE.replace("\n", ",,\n") + ",,,,\n\n",
    ],
)
def test_tables_as_people_save_them(text, tmp_path):
    assert read(tmp_path, text) == [
        ("a/é.jpg", "no_mask", None, 1, 2, 30, 40),
        ("b.jpg", "mask", "cloth", 5, 6, 70, 80),
    ]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "no row names the columns"),
        (TABLE.splitlines()[0], "lists no photo"),
        (TABLE.encode("latin-1"), "not UTF-8"),
        (TABLE.replace("cloth", "paper"), "line 3: kind.*paper"),
        (TABLE.replace("30", "nan"), "line 2: x2"),
        (TABLE.replace("30", "30,5"), "line 2 has more cells"),
        (TABLE.replace("70", "4"), "line 3.*larger"),
        (TABLE.replace("kind", "x1"), "two columns"),
        (TABLE.replace("y2", "y2,person").replace("40", '40,"Al'), "quotation mark in the row of 'a/é.jpg'"),
        (TABLE.replace("no_mask,", "no_mask,cloth"), "line 2: a bare face has no kind"),
        (TABLE.replace("30", "1e39"), "line 2: x2.*less than"),
    ],
)
def test_a_faulty_table_names_its_place(text, cause, tmp_path):
    with pytest.raises(DataError, match=cause):
        read(tmp_path, text)


def coco(**changes):
    parts = {
        "categories": [{"id": 7, "name": "No mask"}],
        "images": [{"id": 1, "file_name": "a.jpg"}],
        "annotations": [{"image_id": 1, "category_id": 7, "bbox": [1, 2, 3, 4]}],
    }
    return json.dumps(parts | changes)


def test_coco(tmp_path):
    assert read(tmp_path, "\ufeff" + coco(), "val.json") == [("val/a.jpg", "no_mask", None, 1, 2, 4, 6)]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (coco()[:-9], "Invalid JSON"),
        (coco(categories=[{"id": 7, "name": "helmet"}]), "unknown category 'helmet'"),
        (coco(images=[]), "image_id 1"),
        (coco(images=[{"id": 1, "file_name": name} for name in "ab"]), "two images have the id 1"),
        (coco(annotations=[{"image_id": 1, "category_id": 7, "bbox": [1, 2, -3, 4]}]), "annotations.0.bbox.2"),
        (coco().replace("[1, 2, 3, 4]", "[1e308, 2, 1e308, 4]"), "annotations.0.bbox.0"),
    ],
)
def test_faulty_coco_names_its_place(text, cause, tmp_path):
    with pytest.raises(DataError, match=cause):
        read(tmp_path, text, "val.json")


@given(
    st.sampled_from([(TABLE, "a.csv"), (coco(), "a.json")]), st.integers(0, 170), st.text(',;"\n\0-e9{}[]é', max_size=3)
)
def test_a_typing_slip_gives_labels_or_a_data_error(tmp_path_factory, sample, at, slip):
    (text, name), folder = sample, tmp_path_factory.mktemp("slip")
    try:
        assert all(x2 >= x1 for *_, x1, _, x2, _ in read(folder, text[:at] + slip + text[at + 1 :], name))
    except DataError as error:
        assert name in str(error)
