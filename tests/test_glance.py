"""Training a glance."""

from conftest import invoke, records

from maskwatch import Checker


def test_a_trained_glance_runs_and_exports(labelled, tmp_path, bare):
    out, exported = tmp_path / "model", tmp_path / "litert"
    assert invoke("train", "glance", "--data", labelled, "--out", out, "--steps", 2, "--set", "batch=8").exit_code == 0
    [report] = records(invoke("export", "--model", out, "--format", "litert", "--out", exported, "--json"))
    assert [network["role"] for network in report["networks"]] == ["finder", "reader", "glance"]
    checker = Checker(model=out)
    assert checker.backend.networks[-1].path == out / "glance.int8.onnx"
    assert [face.wear for face in checker.check(bare).faces] == ["no_mask"]
