import ast
import subprocess
import sys

import pytest
from conftest import ROOT, strays

LAYERS = ["cli", "service", "lab", "people", "store", "streams", "vision", "media", "core"]
SOURCE = ROOT / "src" / "maskwatch"


def imported_layers(path):
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.ImportFrom):
            assert not node.level, f"{path} has a relative import"
        if isinstance(node, ast.Import | ast.ImportFrom):
            for alias in node.names:
                parts = f"{getattr(node, 'module', '')}.{alias.name}".strip(".").split(".")
                if parts[0] == "maskwatch":  # the package's own front gathers from every layer
                    yield parts[1] if parts[1:] and parts[1] in LAYERS else "cli"


def test_imports_point_down():
    files = list(SOURCE.glob("*/**/*.py"))
    assert files
    for path in files:
        own = LAYERS.index(path.relative_to(SOURCE).parts[0])
        assert not [layer for layer in imported_layers(path) if LAYERS.index(layer) < own], path


@pytest.mark.parametrize(
    ("arguments", "unwanted"),
    [
        (["--help"], {"numpy", "cv2", "PIL"}),
        (["demo"], {"torch", "matplotlib", "av", "openvino_telemetry"}),
    ],
)
def test_commands_load_only_what_they_need(arguments, unwanted, tmp_path):
    code = (
        f"import sys; from maskwatch.cli import app; app({arguments}, standalone_mode=False);"
        "print(*(name for name, module in sys.modules.items() if module), file=sys.stderr)"
    )
    run = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True, cwd=tmp_path)
    assert "typer" in run.stderr.split()
    assert not unwanted & set(run.stderr.split())


@pytest.mark.parametrize("runtime", ["openvino", "onnxruntime"])
def test_no_telemetry_without_any_opt_out_from_the_user(runtime, tmp_path):
    code = f"""
import sys
def refuse(event, arguments):
    if event in ("socket.connect", "socket.getaddrinfo", "os.fork", "subprocess.Popen"):
        print(event)
        raise RuntimeError(event)
sys.addaudithook(refuse)
import maskwatch.media.photos
maskwatch.Checker(runtime={runtime!r}).check(maskwatch.media.photos.SAMPLE)
"""
    if runtime == "openvino":
        pytest.importorskip("maskwatch.vision.runtimes.on_openvino")
    run = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, env={"HOME": str(tmp_path)})
    assert (run.returncode, run.stdout) == (0, ""), run.stderr
    assert not strays(tmp_path), "both runtimes keep a telemetry id in the home folder"
