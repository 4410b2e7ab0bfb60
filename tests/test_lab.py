import numpy as np
import onnx
import pytest
import torch
from conftest import invoke, records
from films import act, write
from onnx import helper, numpy_helper
from safetensors.torch import load_file

from maskwatch import Checker, Face, ModelError, Verdict, Wear
from maskwatch.core.errors import DataError, MaskwatchError
from maskwatch.lab import loop
from maskwatch.lab.datasets import Label, Photo
from maskwatch.lab.figures import scene_figures
from maskwatch.lab.peer import Peer
from maskwatch.lab.precision import curves
from maskwatch.lab.recipes.finder import FinderRecipe
from maskwatch.media.photos import SAMPLE


def label(x, wear, height=40, ignored=False):
    return Label(np.array([x, 0, x + 40, height], float), wear and Wear(wear), ignored=ignored)


def face(x, wear, score=0.9, height=40):
    return Face((x, 0, x + 40, height), score, Wear(wear), None, Verdict.FAIL)


@pytest.mark.parametrize(
    ("labels", "faces", "missed_wrong_false"),
    [
        ([label(0, "mask")], [face(5, "mask")], (0, 0, 0)),
        ([label(0, "mask")], [face(25, "mask")], (100, 0, 100)),
        ([label(0, "covered")], [face(0, "no_mask")], (0, 0, 0)),
        ([label(0, "covered")], [face(0, "unsure")], (0, 100, 0)),
        ([label(0, "covered")], [face(0, "covered", 0.5), face(5, "mask")], (0, 100, 100)),
        ([label(0, None), label(99, "mask", ignored=True)], [face(0, "unsure"), face(99, "no_mask")], (0, 0, 0)),
        ([label(0, "mask"), label(99, "mask", height=15)], [face(200, "mask", height=15)], (100, 0, 0)),
    ],
)
def test_what_counts_as_an_error(labels, faces, missed_wrong_false):
    figures = scene_figures([(Photo(SAMPLE, labels), faces)])
    assert (figures["missed"], figures["wrong"], figures["false_faces"]) == missed_wrong_false


def test_average_precision():
    labels = [label(0, "mask"), label(100, "no_mask"), label(200, None)]
    faces = [face(0, "mask", 0.6), face(100, "mask", 0.8), face(200, "mask", 0.9)]
    ap = {name: curve.mean() for name, curve in curves([(Photo(SAMPLE, labels), faces)]).items()}
    assert ap == pytest.approx({"mask": 0.5, "no_mask": 0, "face": 1})
    assert not curves([(Photo(SAMPLE, labels), [])])["face"].any()


def test_eval(labelled, tmp_path):
    [figures] = records(invoke("eval", labelled / "scenes/val.json", "--json", "--plots", tmp_path / "plots"))
    assert (figures["errors"], figures["right"]["mask"], figures["confusion"]["mask"]["no_mask"]) == (33.3, 50, 1)
    assert {path.name for path in (tmp_path / "plots").iterdir()} == {"confusion.png", "precision-recall.png"}
    assert "33.3" in invoke("eval", labelled / "scenes/val.json").stdout


def test_eval_stops_at_a_missing_photo(labelled):
    (labelled / "scenes/val/1.png").unlink()
    with pytest.raises(DataError, match=r"1\.png: no such file"):
        invoke("eval", labelled / "scenes/val.json")


@pytest.fixture
def peer(tmp_path):
    """A detector that always gives the same three boxes."""
    answers = {
        "scores": [[[0.1, 0.9, 0], [0.3, 0, 0.7], [0.8, 0.1, 0.1]]],
        "boxes": [[[0, 0, 0.5, 0.5], [0, 0, 0.5, 0.6], [0.5, 0.5, 1, 1]]],
    }
    nodes = [
        helper.make_node("Constant", [], [k], value=numpy_helper.from_array(np.float32(v))) for k, v in answers.items()
    ]
    shapes = {"input": [1, 3, 48, 64], "scores": None, "boxes": None}
    ends = [helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, shape) for name, shape in shapes.items()]
    graph = helper.make_graph(nodes, "peer", ends[:1], ends[1:])
    onnx.save(
        helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 17)]), tmp_path / "peer.onnx"
    )
    return tmp_path / "peer.onnx"


def test_bench_beside_a_peer(peer, bare, tmp_path):
    assert Peer(peer, 1).check(bare)[0].tolist() == [[0, 0, 256, 256]]
    photos, videos = records(
        invoke("bench", SAMPLE, write(tmp_path / "a.mp4", act((0.4, bare))), "--peer", peer, "--json")
    )
    ours, theirs = photos["times"].values()
    assert ours["photos"] == theirs["photos"] == 100
    assert photos["times_the_peer"] == round(ours["photos_per_second"] / theirs["photos_per_second"], 2)
    assert {name: times["frames"] for name, times in videos["times"].items()} == {
        "maskwatch": 10,
        "peer": 10,
        "decoding": 10,
    }
    with pytest.raises(ModelError, match="not an ONNX detector"):
        invoke("bench", "--peer", SAMPLE)


def test_training_writes_a_model_folder_that_checks_photos(labelled, tmp_path, masked):
    out = tmp_path / "model"
    for system in ("finder", "reader"):
        assert invoke("train", system, "--data", labelled, "--out", out, "--steps", 1, "--fine-tune").exit_code == 0
    assert len(list(out.glob("*.onnx"))) == 4
    for precision in ("int8", "float"):
        assert Checker(model=out, precision=precision).check(masked).faces[0].wear == "mask"
    (out / "reader.checkpoint").unlink()
    with pytest.raises(MaskwatchError, match="already holds a reader"):
        invoke("train", "reader", "--data", labelled, "--out", out)


def test_a_killed_run_resumes_to_the_same_weights(labelled, tmp_path, monkeypatch):
    monkeypatch.setattr(loop, "SAVE_EVERY", 3)

    def run(folder, die_after=None):
        torch.manual_seed(0)
        recipe = FinderRecipe(labelled)
        losses, loss = [], recipe.loss
        recipe.validate = lambda net: {}

        def counted(*arguments):
            if len(losses) == die_after:
                raise KeyboardInterrupt
            losses.append(loss(*arguments))
            return losses[-1]

        recipe.loss = counted
        folder.mkdir(exist_ok=True)
        loop.train(recipe, folder, loop.Settings(8))
        return losses, load_file(folder / "finder.checkpoint")

    losses, whole = run(tmp_path / "whole")
    with pytest.raises(KeyboardInterrupt):
        run(tmp_path / "broken", die_after=4)
    later, resumed = run(tmp_path / "broken")
    assert (len(losses), len(later)) == (8, 5)
    assert losses[-1] < losses[0]
    torch.testing.assert_close(resumed, whole)
