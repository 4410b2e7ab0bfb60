import json
import shutil
import subprocess
import sys

import cv2
import numpy as np
import onnxruntime
import pytest
from ai_edge_litert.interpreter import Interpreter
from conftest import invoke, records, strays
from onnx import parser
from PIL import Image

from maskwatch import Checker, ModelError
from maskwatch.core.cores import map_in_order
from maskwatch.core.errors import DataError
from maskwatch.lab.convert import operators
from maskwatch.lab.convert.folders import PRECISIONS
from maskwatch.media.photos import SAMPLE
from maskwatch.vision import models
from maskwatch.vision.embedder import Embedder
from maskwatch.vision.runtimes import on_litert


@pytest.fixture(scope="module")
def exported(tmp_path_factory, bare, masked, nose_out):
    """Gives the folder and the report of the bundled model in a format and precision."""
    folder, made = tmp_path_factory.mktemp("exports"), {}
    (photos := folder / "photos").mkdir()
    for i in range(21):
        head = (bare, masked, nose_out)[i % 3][:256, 100:356]
        cv2.imwrite(str(photos / f"{i}.bmp"), cv2.convertScaleAbs(np.roll(head, 2 * i, 1), alpha=1 - i / 60))

    def export(format, precision):
        out = folder / f"{format}-{precision}"
        if out not in made:
            options = ("--format", format, "--precision", precision, "--photos", photos, "--out", out, "--json")
            [made[out]] = records(invoke("export", *options))
        return out, made[out]

    return export


@pytest.mark.parametrize(("format", "precision"), [(f, p) for f, each in PRECISIONS.items() for p in each])
def test_every_export_runs_with_no_further_option(format, precision, exported, masked):
    out, report = exported(format, precision)
    assert (report["faces"], report["changed"]) == (21, 0)
    checker = Checker(model=out)
    assert [(n.path.parent, n.precision) for n in checker.backend.networks] == [(out, precision)] * 2
    assert [face.wear for face in checker.check(masked).faces] == ["mask"]
    [photo] = records(invoke("check", SAMPLE, "--model", out, "--json"))
    assert [face["wear"] for face in photo["faces"]] == ["no_mask"]


@pytest.mark.parametrize(("format", "precision", "most"), [("openvino", "float16", 0.6), ("litert", "dynamic", 0.35)])
def test_narrower_numbers_make_smaller_files(format, precision, most, exported):
    wide, narrow = (sum(n["bytes"] for n in exported(format, each)[1]["networks"]) for each in ("float", precision))
    assert narrow < most * wide


def test_a_folders_own_embedder_goes_with_it(tmp_path):
    (own := tmp_path / "own").mkdir()
    shutil.copy(models.model_file(None, "embedder", "int8"), own / "mine.onnx")
    models.add_to_manifest(own, "embedder", {"int8": "mine.onnx"})
    assert invoke("export", "--model", own, "--format", "litert", "--out", tmp_path / "out").exit_code == 0
    checker = Checker(model=tmp_path / "out", runtime="litert")
    Embedder.load(checker.folder, checker.backend)
    assert checker.backend.networks[-1].path == tmp_path / "out" / "mine.onnx"


def test_full_integer_files_have_no_float_and_no_open_size(exported):
    files = list(exported("litert", "int8")[0].glob("*.tflite"))
    assert len(files) == 2
    for path in files:
        tensors = Interpreter(model_path=str(path)).get_tensor_details()
        assert {tensor["dtype"] for tensor in tensors} == {np.int8, np.int32}
        assert all((tensor["shape_signature"] > 0).all() for tensor in tensors)
        assert tensors[0]["quantization"] == (1, -128)


def test_litert_takes_any_size_from_many_threads(exported, masked):
    source, checker = Checker(precision="float"), Checker(model=exported("litert", "float")[0])
    images = [masked, masked[:200, 150:300], np.tile(masked[:256], (1, 3, 1))] * 2
    for image, result in zip(images, map_in_order(checker.check, images, 3), strict=True):
        assert result.faces
        np.testing.assert_allclose([f.box for f in result.faces], [f.box for f in source.check(image).faces], atol=1)


@pytest.mark.filterwarnings("ignore:overflow")
def test_an_export_that_differs_from_its_source_is_not_written(tmp_path, monkeypatch):
    monkeypatch.setitem(operators._RULES, "Relu", lambda _, node: node.inputs[0])
    with pytest.raises(ModelError, match=r"nothing written.*finder"):
        invoke("export", "--format", "litert", "--out", tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_an_operator_that_litert_export_lacks_is_named():
    text = "g (uint8[1, 2, 2, 3] pixels) => (float y) {x = Cast<to=1>(pixels)\n y = Erf(x)}"
    with pytest.raises(ModelError, match="does not cover Erf"):
        operators.Translation(parser.parse_model('<ir_version: 8, opset_import: ["": 17]>' + text), 2, 2)


@pytest.mark.parametrize(
    ("options", "error", "cause"),
    [
        (["--format", "litert", "--precision", "int8"], DataError, "--photos"),
        (["--precision", "dynamic"], ModelError, "onnx has no dynamic form, only float, int8"),
        (["--out", SAMPLE.parent], ModelError, "not empty"),
    ],
)
def test_what_cannot_be_exported_is_explained(options, error, cause, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(error, match=cause):
        invoke("export", *options)
    assert not list(tmp_path.iterdir())


def test_files_that_a_runtime_cannot_run(exported, tmp_path):
    out = shutil.copytree(exported("litert", "int8")[0], tmp_path / "model")
    with pytest.raises(ModelError, match=r"onnxruntime cannot run .*tflite; litert can"):
        Checker(model=out, runtime="onnxruntime")
    with pytest.raises(ModelError, match="is missing: run edgetpu_compiler"):
        Checker(model=out, runtime="edgetpu")
    (out / "reader.int8.tflite").write_bytes((out / "reader.int8.tflite").read_bytes()[:5000])
    with pytest.raises(ModelError, match=r"cannot load .*reader\.int8\.tflite"):
        Checker(model=out)


def test_a_coral_gets_the_compiled_file_of_a_network_of_one_size(exported, tmp_path, monkeypatch, masked):
    """No Coral is at hand: a copy stands for the compiled file, and a word for the delegate."""
    out, delegated = shutil.copytree(exported("litert", "int8")[0], tmp_path / "model"), []
    compiled = (out / "reader.int8.tflite").read_bytes() + b"compiled"
    (out / "reader.int8_edgetpu.tflite").write_bytes(compiled)

    def interpreter(experimental_delegates=(), **options):
        delegated.extend(options["model_content"] for _ in experimental_delegates)
        return Interpreter(**options)

    monkeypatch.setattr(on_litert, "load_delegate", str)
    monkeypatch.setattr(on_litert, "Interpreter", interpreter)
    assert Checker(model=out, runtime="edgetpu").check(masked).faces[0].wear == "mask"
    assert delegated == [compiled]


def test_tensorrt_is_asked_for_and_never_falls_back_to_the_cpu(monkeypatch):
    monkeypatch.setattr(onnxruntime, "get_available_providers", lambda: ["CPUExecutionProvider"])
    with pytest.raises(ModelError, match="onnxruntime-gpu"):
        Checker(runtime="tensorrt")
    asked, on_cpu = [], onnxruntime.InferenceSession

    def session(path, options, providers):
        asked.append((path.name, providers))
        return on_cpu(path, options, providers=["CPUExecutionProvider"])

    monkeypatch.setattr(onnxruntime, "get_available_providers", lambda: ["TensorrtExecutionProvider"])
    monkeypatch.setattr(onnxruntime, "InferenceSession", session)
    with pytest.raises(ModelError, match="no usable device"):
        Checker(runtime="tensorrt")
    assert asked == [("finder.onnx", ["TensorrtExecutionProvider", "CUDAExecutionProvider"])]


def test_exporting_needs_no_pytorch_and_tells_nobody(tmp_path):
    code = f"""
import sys
sys.modules["torch"] = None
sys.addaudithook(lambda event, _: event in ("socket.connect", "socket.getaddrinfo") and print(event))
from maskwatch.cli import app
for format, precision in (("openvino", "float16"), ("litert", "float")):
    out = {str(tmp_path)!r} + "/" + format
    app(["export", "--json", "--format", format, "--precision", precision, "--out", out], standalone_mode=False)
"""
    (home := tmp_path / "home").mkdir()
    env = {"HOME": str(home), "PYTHONPATH": str(SAMPLE.parents[2])}
    run = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, env=env)
    assert [json.loads(line)["format"] for line in run.stdout.splitlines()] == ["openvino", "litert"], run.stderr
    assert not strays(home)


def test_bench_compares_models_and_runtimes(exported, labelled, tmp_path):
    out, report = exported("litert", "int8")
    models = ("--model", "bundled", "--model", out, "--runtime", "onnxruntime")
    (photo := tmp_path / "small.png").write_bytes(cv2.imencode(".png", np.zeros((64, 64, 3), np.uint8))[1])
    run = invoke("bench", photo, *models, "--labels", labelled / "scenes/val.json", "--plot", tmp_path / "plot.png")
    head, *rows = (line.split() for line in run.stdout.splitlines())
    assert head[:4] == ["model", "runtime", "precision", "errors/100"]
    assert [row[:4] for row in rows] == [
        ["bundled", "onnxruntime", "int8", "33.3"],
        [str(out), "litert", "int8", "33.3"],
    ]
    mean_ms, _, _, size_mb, memory_mb = map(float, rows[1][4:])
    assert size_mb == round(sum(network["bytes"] for network in report["networks"]) / 1e6, 2)
    assert mean_ms > 0 and 30 < memory_mb < 400
    assert Image.open(tmp_path / "plot.png").width > 1000
    before = photo.read_bytes()
    assert (invoke("bench", "--plot", photo).exit_code, photo.read_bytes()) == (2, before)
