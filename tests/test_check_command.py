import csv
import os
import shutil
from pathlib import Path

import cv2
import numpy as np
import pytest
from conftest import invoke, records, spawn

from maskwatch.media.photos import SAMPLE
from maskwatch.media.sources import expand


@pytest.fixture
def ward(tmp_path, masked, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("ward [1]/night").mkdir(parents=True)
    shutil.copy(SAMPLE, "ward [1]/a.JPG")
    cv2.imwrite("ward [1]/night/a.jpg", masked)
    cv2.imwrite("ward [1]/wall.png", np.zeros((40, 60, 3), np.uint8))
    for clutter in ("Thumbs.db", "._a.jpg", "notes.txt"):
        Path("ward [1]", clutter).write_text("x")
    return Path("ward [1]")


def test_json_records(ward):
    run = invoke("check", ward, "--json")
    bare, masked, wall = records(run)
    assert run.exit_code == 0
    assert wall == {"type": "photo", "source": str(ward / "wall.png"), "width": 60, "height": 40, "faces": []}
    assert list(masked["faces"][0]) == ["box", "score", "wear", "kind", "verdict", "person"]
    assert [record["faces"][0]["verdict"] for record in (bare, masked)] == ["fail", "pass"]


def test_the_summary(ward):
    assert invoke("check", ward).stdout.splitlines() == [
        "ward [1]/a.JPG: 1 fail (no mask)",
        "ward [1]/night/a.jpg: 1 pass (surgical mask)",
        "ward [1]/wall.png: no face",
        "3 photos, 2 faces: 1 pass, 1 fail, 0 unsure",
    ]


def test_bad_files_give_a_record_each_and_the_rest_go_on(ward):
    (ward / "b.jpg").touch()
    (ward / "c.jpg").write_bytes(SAMPLE.read_bytes()[:9000])
    run = invoke("check", ward, ward / "notes.txt", "gone/*.jpg", "--json")
    causes = [record.get("error", "").split(" (")[0].split(":")[0] for record in records(run)]
    assert causes == [
        "",
        "empty file",
        "cut off or damaged",
        "",
        "",
        "not an image or a video",
        "no such file or directory",
    ]
    assert run.exit_code == 1


@pytest.mark.parametrize(
    ("patterns", "names"),
    [
        (["ward [[]1]/*.png"], ["wall.png"]),
        (["ward [1]/*"], ["a.JPG", "a.jpg", "wall.png"]),
        (["**/*.jpg"] * 2, ["a.jpg"]),
    ],
)
def test_patterns(ward, patterns, names):
    assert [Path(file).name for file in expand(patterns)] == names


def test_pipes_and_link_loops_in_a_folder_do_not_hang(ward):
    os.mkfifo(ward / "pipe.jpg")
    (ward / "night" / "up").symlink_to(ward.resolve())
    assert len(expand([str(ward)])) == 3


def test_saving_a_large_jpeg_changes_neither_its_faces_nor_its_size(bare, tmp_path):
    cv2.imwrite(str(tmp_path / "a.jpg"), cv2.resize(bare, (3072, 3072)))
    [plain] = records(invoke("check", tmp_path / "a.jpg", "--json"))
    [saved] = records(invoke("check", tmp_path / "a.jpg", "--json", "--save", tmp_path / "out", "--blur"))
    copy, (x1, y1, x2, y2) = cv2.imread(saved.pop("saved")), plain["faces"][0]["box"]
    assert saved == plain and copy.shape == (3072, 3072, 3)
    inside = np.s_[y1 + 40 : y2 - 40, x1 + 40 : x2 - 40]
    assert cv2.absdiff(copy, cv2.imread(saved["source"]))[inside].mean() > 10


def test_saved_copies_replace_nothing(ward):
    before = {path: path.read_bytes() for path in ward.rglob("*.*")}
    saved = [record["saved"] for record in records(invoke("check", ward, "--json", "--save", ward))]
    assert len(set(saved) - set(map(str, before))) == 3
    assert all(path.read_bytes() == content for path, content in before.items())
    assert cv2.imread(saved[0]).shape == (512, 512, 3)


@pytest.mark.parametrize("source", [".", "**/*.*"])
def test_a_second_run_does_not_check_its_own_copies(ward, source):
    assert [len(records(invoke("check", source, "--json", "--save", "out"))) for _ in range(2)] == [3, 3]


def test_csv_cells_stay_text(ward):
    names = ["=1+1.jpg", "@a.jpg", " +é,\n;.jpg"]
    for name in names:
        shutil.copy(SAMPLE, name)
    invoke("check", *names, ward / "wall.png", "gone.jpg", "--csv", "out/table.csv")
    with open("out/table.csv", encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))
    assert [row["source"] for row in rows[:3]] == ["'" + name for name in names]
    assert [(row["type"], row["wear"]) for row in rows[2:]] == [("photo", "no_mask"), ("photo", ""), ("error", "")]
    assert int(rows[0]["x2"]) > int(rows[0]["x1"])


@pytest.mark.parametrize("name", ["b.jpg", "b.raw"])
def test_csv_never_replaces_a_photo(ward, name):
    shutil.copy(SAMPLE, name)
    assert invoke("check", "--csv", name, ward / "wall.png").exit_code == 2
    assert Path(name).read_bytes() == SAMPLE.read_bytes()


def test_names_cannot_drive_the_terminal(ward):
    shutil.copy(SAMPLE, os.fsdecode(b"\x1b[2J\xff.jpg"))
    run = spawn("check", "*.jpg", "--csv", "t.csv", "--save", "out")
    assert (run.returncode, run.stdout) == (0, "\\x1b[2J\\udcff.jpg: 1 fail (no mask)\n")


@pytest.mark.parametrize(
    "arguments", [[], ["--policy", "n95"], ["--threads", "0"], ["--model", "gone"], ["--save", SAMPLE]]
)
def test_wrong_usage_is_status_2_without_a_traceback(arguments):
    run = spawn("check", *arguments, *[SAMPLE] * bool(arguments))
    assert run.returncode == 2
    assert "Error" in run.stderr
    assert "Traceback" not in run.stderr


def test_demo(tmp_path):
    lines = invoke("demo", "--save", tmp_path).stdout
    assert all(
        words in lines for words in ("fail (no mask)", "pass (", "worn incorrectly", "pasted on, not real", "NASA")
    )
    assert cv2.imread(str(tmp_path / "maskwatch-demo.jpg")).shape == (512, 1536, 3)
