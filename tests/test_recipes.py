import csv
import json
import subprocess
import sys

import cv2
import numpy as np
import pytest
import torch
from conftest import HEAD, invoke, records
from films import act, write
from safetensors.torch import load_file
from torch.nn import functional

from maskwatch import Checker, Face, ModelError, Verdict, Wear
from maskwatch.core.errors import DataError, MaskwatchError
from maskwatch.lab import training
from maskwatch.lab.augment import mask_region
from maskwatch.lab.datasets import Label, Photo
from maskwatch.lab.datasets.table import LANDMARKS
from maskwatch.lab.figures import portrait_figures, scene_figures
from maskwatch.lab.networks.imagenet import pyramid_pool
from maskwatch.lab.networks.maskdetect import MaskDetect
from maskwatch.lab.plans import Setup
from maskwatch.lab.recipes import SYSTEMS
from maskwatch.lab.recipes.yolo import YoloRecipe, cluster
from maskwatch.lab.trained import parts
from maskwatch.media import paste
from maskwatch.media.photos import SAMPLE
from maskwatch.media.resample import move
from maskwatch.vision import anchors, mtcnn
from maskwatch.vision.classifier import Classifier, CropReader
from maskwatch.vision.crops import crop_map, upright
from maskwatch.vision.runtimes import Backend
from maskwatch.vision.yolo import Yolo, YoloReader, letterbox

OFFLINE = ("pretrained=no",)
SMALL = {
    "yolo-csp": ("side=96", "size=128"),
    "resnet34": (*OFFLINE, "side=72", "frozen=29"),
    "densenet-spp": (*OFFLINE, "side=72", "frozen=100"),
    "mobilenet-finder": OFFLINE,
    "mtcnn": ("smallest=100", "threshold=0.01"),
    "cascade": (*OFFLINE, "side=48"),
    "deepmasknet": (),
    "deepmasknet-names": (),
    "maskdetect": (),
    "inception-v3": OFFLINE,
}
BOX = np.array([HEAD], float)


@pytest.fixture
def portraits(labelled, bare, masked, nose_out, landmarks):
    """`labelled`, with tables of faces and of people."""
    faces = [(bare, "no_mask", ""), (masked, "mask", "surgical"), (masked[..., ::-1], "mask", "cloth")]
    faces += [(nose_out, "incorrect", ""), (paste.paste_mask(bare // 2, landmarks), "covered", "")]
    people = [(masked, "mask", "", "Ann")] * 2 + [(masked // 2, "mask", "", "Bo")] * 3 + [(masked, "mask", "", "Cy")]
    for table, rows in (("faces/train", faces), ("faces/val", faces), ("people/train", people)):
        (labelled / table).mkdir(parents=True)
        with (labelled / f"{table}.csv").open("w", newline="") as file:
            writer = csv.writer(file)
            writer.writerow(["file", "x1", "y1", "x2", "y2", *LANDMARKS, "wear", "kind", "person"])
            for i, (image, *words) in enumerate(rows):
                cv2.imwrite(str(labelled / table / f"{i}.png"), image[:256, :320])
                writer.writerow([f"{table.split('/')[1]}/{i}.png", *HEAD, *landmarks.ravel(), *words])
    return labelled


def train(recipe, data, out, *more, settings=()):
    changes = [word for setting in ("batch=4", *SMALL[recipe], *settings) for word in ("--set", setting)]
    return invoke("train", recipe, "--data", data, "--out", out, "--steps", 2, "--threads", 1, *changes, *more)


def test_help_lists_every_recipe_without_pytorch():
    code = "import sys; sys.modules['torch'] = None; from maskwatch.cli import main; main()"
    run = subprocess.run([sys.executable, "-c", code, "train", "--help"], capture_output=True, text=True, check=True)
    assert set(SYSTEMS) <= set(run.stdout.split())
    assert set(SMALL) == {name for name in SYSTEMS if "paper" in parts(name)[0].budgets}


@pytest.mark.parametrize("recipe", SMALL)
def test_every_recipe_trains_exports_and_runs(recipe, portraits, masked, tmp_path, monkeypatch):
    out, exported, export = tmp_path / "model", [], training.export

    def noted(net, part, folder):
        exported.append((net, part))
        export(net, part, folder)

    monkeypatch.setattr(training, "export", noted)
    assert train(recipe, portraits, out).exit_code == 0
    assert [part.name for _, part in exported] == [part.name for part in parts(recipe)]
    for net, part in exported:
        torch.manual_seed(0)
        before = part.build(part.plan, fresh=False).state_dict()
        assert any(not torch.equal(value, before[name]) for name, value in net.named_parameters())
        pixels = part.batch(np.random.default_rng(5))["pixels"]
        session, _ = Backend.choose("onnxruntime", "float").load(out, part.role, ())
        for said, wanted in zip(session(pixels), net(torch.from_numpy(pixels)), strict=True):
            np.testing.assert_allclose(said, wanted.detach(), atol=0.02 * max(1, wanted.abs().max().item()))
    [report] = records(invoke("export", "--model", out, "--format", "litert", "--out", tmp_path / "litert", "--json"))
    assert {part.role for _, part in exported} <= {network["role"] for network in report["networks"]}
    [photo] = records(invoke("check", portraits / "faces/val/1.png", "--model", out, "--json"))
    assert photo["type"] == "photo"
    if part.role == "reader":
        with pytest.raises(ModelError, match="must not work a gate"):
            invoke("check", SAMPLE, "--model", out, "--gate")
    if part.role in ("reader", "namer"):  # so the bundled finder found the face
        [face] = photo["faces"]
        assert face["person" if part.role == "namer" else "wear"] in part.classes


def test_random_weights_are_not_frozen():
    frozen = [training.stages("cascade", "cpu", changes, "v3a")[0][1].frozen for changes in ({}, {"pretrained": "no"})]
    assert frozen[0] > frozen[1] == 0


def test_a_papers_model_follows_a_video_and_is_scored(portraits, masked, tmp_path):
    out, aware = tmp_path / "float", tmp_path / "aware"
    train("maskdetect", portraits, out)
    train("maskdetect", portraits, aware, "--start", out, settings=["aware=yes", "rate=1e-5"])
    before, after = (load_file(folder / "reader.safetensors")["classes.weight"] for folder in (out, aware))
    torch.testing.assert_close(after, before, atol=1e-3, rtol=0)
    wear = Checker(model=aware, precision="int8").check(masked).faces[0].wear
    [visit] = records(invoke("check", write(tmp_path / "a.mp4", act((1, masked))), "--model", aware, "--json"))
    assert (visit["type"], visit["wear"]) == ("visit", wear)
    [figures] = records(invoke("eval", portraits / "faces/val.csv", "--model", aware, "--boxes", "--json"))
    assert (figures["found"], figures["confusion"]["mask"]["incorrect"]) == (100, 0)
    with pytest.raises(ModelError, match="must not work a gate"):
        invoke("check", tmp_path / "a.mp4", "--model", out, "--gate")
    with pytest.raises(ModelError, match="no landmarks"):
        invoke("check", SAMPLE, "--model", out, "--identify", "--data", tmp_path / "site")
    with pytest.raises(MaskwatchError, match="began with aware=False"):
        train("maskdetect", portraits, out, settings=["aware=yes"])
    with pytest.raises(MaskwatchError, match="began with no trained weights"):
        train("maskdetect", portraits, out, "--start", aware)
    with pytest.raises(MaskwatchError, match="already holds a reader"):
        train("deepmasknet", portraits, out)
    (portraits / "faces/train.csv").write_text((portraits / "faces/train.csv").read_text().replace("cloth", ""))
    with pytest.raises(MaskwatchError, match="began with other labels"):
        train("maskdetect", portraits, out)
    (out / "maskdetect.plan.json").unlink()
    with pytest.raises(MaskwatchError, match="already holds a reader"):
        train("maskdetect", portraits, out, "--start", aware)
    with pytest.raises(MaskwatchError, match="holds no deepmasknet"):
        train("deepmasknet", portraits, tmp_path / "other", "--start", out)


def test_probes_are_held_out_of_naming(portraits, tmp_path):
    recipe = parts("deepmasknet-names")[0](portraits)
    assert {name: photo.path.name for name, photo in recipe.probes.items()} == {"Ann": "1.png", "Bo": "4.png"}
    assert [label.person for _, label in recipe.portraits.pools["portrait mask"]] == ["Ann", "Bo", "Bo"]
    train("deepmasknet-names", portraits, tmp_path / "m")
    [figures] = records(invoke("eval", tmp_path / "m/probes.csv", "--model", tmp_path / "m", "--boxes", "--json"))
    assert figures["faces"] == 2
    assert figures["named"] is not None
    with pytest.raises(ModelError, match="no int8 file for the namer"):
        Checker(model=tmp_path / "m", precision="int8")


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        (["resnet34", "--set", "spq=no"], MaskwatchError, "no setting 'spq', only .*spp"),
        (["yolo-csp", "--set", "size=100"], MaskwatchError, "cannot set size to '100': .*multiple of 32"),
        (["resnet34", "--set", "momentum=0.5"], MaskwatchError, "momentum would have no effect .*optimizer=sgd"),
        (["resnet34", "--set", "epochs=2", "--steps", 5], MaskwatchError, "epochs would have no effect"),
        (["deepmasknet-names", "--set", "scenes=all"], MaskwatchError, "scenes would have no effect"),
        (["finder", "--budget", "paper"], MaskwatchError, "no paper budget"),
        (["cascade", "--part", "v3c"], MaskwatchError, "only v3a, v3b"),
        (["mtcnn", "--part", "onet"], MaskwatchError, "learns from the parts before it"),
        (["cascade", "--part", "v3b"], DataError, "medical kind"),
        (["deepmasknet-names"], DataError, r"people.train\.csv"),
    ],
)
def test_what_cannot_be_trained_is_explained(arguments, error, message, labelled, tmp_path):
    with pytest.raises(error, match=message):
        invoke("train", *arguments, "--data", labelled, "--out", tmp_path / "model")
    assert not (tmp_path / "model" / "manifest.json").exists()


def test_settings_reach_the_parts_that_they_name():
    lines = invoke("train", "cascade", "--budget", "paper", "--set", "side=64", "--set", "v3b.side=80", "--show").stdout
    assert [(line.split()[0], "side=80" in line, "side=64" in line) for line in lines.splitlines()] == [
        ("v3a:", False, True),
        ("v3b:", True, False),
    ]


def test_a_setting_need_serve_only_one_part():
    stages = training.stages("cascade", "cpu", {"v3a.optimizer": "sgd", "momentum": "0.5", "epochs": "2"})
    assert [("momentum=0.5" in str(plan), "epochs=2" in str(plan)) for _, plan in stages] == [
        (True, True),
        (False, True),
    ]


@pytest.mark.parametrize("arguments", [["--budget", "paper"], ["finder", "--part", "reader"]])
def test_fine_tuning_refuses_what_it_would_pass_over(arguments):
    run = invoke("train", *arguments, "--fine-tune", "--show")
    assert (run.exit_code, arguments[-2] in run.stderr) == (2, True)


def count(module):
    return sum(p.numel() for p in module.parameters())


def test_the_full_size_yolo_has_the_papers_sizes_and_takes_a_step(labelled):
    [(_, plan)] = training.stages("yolo-csp", "paper", {"batch": 2, "side": 160})
    recipe = YoloRecipe(labelled, Setup(plan.model_dump()))
    net = recipe.net
    assert (count(net.backbone), count(net.prediction)) == (9_840_832, 43_080)
    assert count(net.neck) == pytest.approx(37_514_988, abs=20)
    batch = {key: torch.from_numpy(value) for key, value in recipe.batch(np.random.default_rng(0)).items()}
    stem = next(net.parameters()).detach().clone()
    recipe.loss(net(batch["pixels"]), batch).backward()
    recipe.optimizers()[0].step()
    assert 0 < (next(net.parameters()) - stem).abs().max() < np.inf


def test_maskdetect_has_the_papers_size():
    assert count(MaskDetect(aware=False)) == 983_330


def test_aware_training_rounds_to_the_int8_grid():
    layer = MaskDetect(aware=True).blocks[0]
    steps = layer(torch.randn(2, 3, 16, 16)) / layer.top * 255
    torch.testing.assert_close(steps, steps.round().clamp(0, 255), atol=1e-3, rtol=0)


def test_yolo_takes_covered_for_bare_and_ignores_unlabelled_faces(labelled):
    path = labelled / "scenes/train.json"
    coco = json.loads(path.read_text())
    coco["categories"] = [{"id": 1, "name": "covered"}, {"id": 2, "name": "face"}]
    path.write_text(json.dumps(coco))
    recipe = YoloRecipe(labelled, Setup({"side": 96, "batch": 32}))
    batch = recipe.batch(np.random.default_rng(0))
    assert {recipe.record()["wears"][i] for i in batch["wear"]} == {Wear.NO_MASK}
    assert not batch["counted"].all()


def test_k_means_finds_the_sizes():
    sizes = np.repeat([[40.0, 50], [10, 12], [150, 200]], 20, 0) + np.random.default_rng(0).normal(size=(60, 2))
    np.testing.assert_allclose(cluster(sizes, 3), [[10, 12], [40, 50], [150, 200]], atol=1)


@pytest.mark.parametrize(
    ("size", "adaptive", "shape", "shift"),
    [
        ((800, 450), True, (288, 416), [0, 27]),
        ((800, 450), False, (416, 416), [0, 91]),
        ((1, 900), True, (416, 32), [15, 0]),
    ],
)
def test_adaptive_scaling(size, adaptive, shape, shift):
    view, _, moved = letterbox(np.zeros((*size[::-1], 3), np.uint8), 416, adaptive)
    assert (view.shape[:2], moved[:2].tolist()) == (shape, shift)


def test_a_yolo_places_and_names_a_face_in_one_pass():
    sizes, calls = np.arange(1, 10)[:, None] * [8.0, 10], []

    def session(pixels):
        calls.append(pixels.shape)
        at = anchors.priors(*pixels.shape[1:3], sizes)
        logits = np.full((1, len(at), 4), -9.0)
        logits[0, (at == [72, 40, 16, 32, 40]).all(1)] = 9, -9, 9, -9
        return [logits, np.zeros((1, len(at), 4))]

    record = {"anchors": sizes, "size": 128, "adaptive": True, "reach": 1, "threshold": 0.1, "min_score": 0.3}
    yolo, image = Yolo(session, record | {"wears": ["no_mask", "mask", "incorrect"]}), np.zeros((120, 256, 3), np.uint8)
    xyxy, _ = yolo.find(image)
    reader = YoloReader(yolo)
    read = reader.read(image, xyxy)
    assert (xyxy.tolist(), calls) == ([[112, 36, 176, 116]], [(1, 64, 128, 3)])
    assert reader.name(read.wear[0], read.kind[0]) == (Wear.MASK, None)
    reader.read(image.copy(), xyxy)
    assert len(calls) == 2


@pytest.mark.parametrize("size", [(2, 2), (3, 5), (7, 4)])
def test_pyramid_pooling_gives_21_bins_for_any_size(size):
    maps = torch.randn(2, 3, *size)
    wanted = torch.cat([functional.adaptive_max_pool2d(maps, n).flatten(1) for n in (4, 2, 1)], 1)
    assert torch.equal(pyramid_pool(maps), wanted)


@pytest.mark.parametrize(("spp", "sides"), [(True, {64, 80, 96}), (False, {96})])
def test_spp_trains_on_crops_of_varying_size(spp, sides, labelled):
    recipe = parts("resnet34")[0](labelled, Setup({"spp": spp, "batch": 2}, fresh=False))
    assert {recipe.batch(np.random.default_rng(i))["pixels"].shape[1] for i in range(12)} == sides


def test_the_region_mask_spares_nose_and_mouth():
    changed = np.array([mask_region(np.zeros((40, 40, 3), np.uint8), np.random.default_rng(i)) for i in range(20)])
    assert 0 < changed.any((1, 2, 3)).sum() < 20
    assert not changed[:, 20:].any()


def test_the_pyramid_shrinks_until_the_window_holds_the_picture():
    levels = []

    def session(pixels):  # answers for one window of the third level
        levels.append(pixels.shape[1:3])
        logits = np.full((1, *(side // 2 - 5 for side in levels[-1]), 1), -9.0)
        if len(levels) == 3:
            logits[0, 2, 4] = 9
        return [logits, np.broadcast_to([-0.5, -0.5, 0.5, 0.5], (*logits.shape[:3], 4))]

    xyxy, _ = mtcnn.Proposer(session, {"threshold": 0.5, "smallest": 24})(np.zeros((96, 192, 3), np.uint8))
    assert levels == [(48, 96), (34, 68), (24, 48), (18, 34), (12, 24)]
    assert xyxy.tolist() == [[32, 16, 80, 64]]


def test_alignment_levels_the_eyes():
    landmarks = np.array([[200, 100], [240, 125], [0, 0], [0, 0], [0, 0]], float)
    right, left = move(landmarks[:2], crop_map(BOX[0], 96, float(upright(landmarks))))
    assert (left[1], left[0] > right[0]) == (pytest.approx(right[1]), True)


def test_the_cascade_reads_only_what_its_screen_lets_through():
    image, seen = np.zeros((50, 100, 3), np.uint8), []
    image[:, 50:] = 255

    def qualifier(pixels):
        seen.append(len(pixels))
        return [np.tile([0.0, 5, 0], (len(pixels), 1))]

    record = {"side": 8, "context": 1, "taught": [], "threshold": 0.5, "kind": "surgical"}
    screen = Classifier(lambda pixels: [pixels.mean((1, 2))[:, :1] - 128], record | {"classes": ["no_mask", "mask"]})
    reader = CropReader(
        Classifier(qualifier, record | {"classes": ["no_mask", "mask", "covered"]}), record, screen, None
    )
    read = reader.read(image, np.array([[5.0, 5, 45, 45], [55, 5, 95, 45]]))
    assert list(map(reader.name, read.wear, read.kind)) == [("no_mask", None), ("mask", "surgical")]
    assert seen == [1]


def test_the_papers_measures():
    def pair(true, said, source="a", height=50):
        faces = [Face((0, 0, 40, height), 1, Wear(said), None, Verdict.FAIL)] if said else []
        return Photo(SAMPLE, [Label(np.array([0.0, 0, 40, height]), Wear(true), source=source)]), faces

    checked = [pair("mask", said) for said in ("mask", "incorrect", "no_mask", "unsure")]
    checked += [pair("no_mask", "no_mask"), pair("no_mask", None, "b"), pair("incorrect", "incorrect")]
    figures = portrait_figures(checked)
    assert (figures["mask_or_not"], figures["mask_or_not_by_source"]) == (50, {"a": 75, "b": None})
    assert figures["mask_or_incorrect"] == 62.5
    figures = scene_figures([pair("mask", "mask"), pair("mask", None, height=47), (Photo(SAMPLE, []), checked[0][1])])
    assert (figures["found_large"], figures["false_per_photo"]) == (100, 0.33)
