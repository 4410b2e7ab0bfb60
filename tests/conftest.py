import json
import subprocess
import sys
from pathlib import Path

import cv2
import numpy as np
import pytest
from films import act, stage, write
from hypothesis import settings
from servers import Broker, Receiver, Rtsp
from typer.testing import CliRunner

from maskwatch import Checker, read_photo
from maskwatch.cli import app
from maskwatch.media import paste
from maskwatch.media.photos import SAMPLE

settings.register_profile("seeded", derandomize=True, max_examples=60, deadline=None, database=None)
settings.load_profile("seeded")

ROOT = Path(__file__).parents[1]
HEAD = [175, 65, 275, 185]
"""About where the sample photo's face is."""


@pytest.fixture(scope="session")
def data():
    folder = ROOT.parent / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the labelled data is not in ../shared/data")
    return folder


@pytest.fixture(scope="session")
def checker():
    return Checker()


@pytest.fixture(scope="session")
def bare():
    return read_photo(SAMPLE)


@pytest.fixture(scope="session")
def landmarks(checker, bare):
    return np.array(checker.check(bare).faces[0].landmarks)


@pytest.fixture(scope="session")
def masked(bare, landmarks):
    return paste.paste_mask(bare, landmarks)


@pytest.fixture(scope="session")
def nose_out(bare, landmarks):
    return paste.paste_mask(bare, landmarks, paste.UNDER_NOSE)


@pytest.fixture
def labelled(tmp_path, bare, masked):
    """A tiny data folder: a bare face, a masked one, and a bare one labelled as masked."""
    x1, y1, x2, y2 = HEAD
    coco = {
        "categories": [{"id": 1, "name": "no_mask"}, {"id": 2, "name": "mask"}],
        "images": [{"id": i, "file_name": f"{i}.png"} for i in range(3)],
        "annotations": [
            {"image_id": i, "category_id": c, "bbox": [x1, y1, x2 - x1, y2 - y1]} for i, c in enumerate((1, 2, 2))
        ],
    }
    for split in ("train", "val"):
        folder = tmp_path / "data" / "scenes" / split
        folder.mkdir(parents=True)
        folder.with_suffix(".json").write_text(json.dumps(coco))
        for i, image in enumerate((bare, masked, bare)):
            cv2.imwrite(str(folder / f"{i}.png"), image)
    return tmp_path / "data"


@pytest.fixture(scope="session")
def clips(tmp_path_factory, bare, masked, nose_out):
    """A folder of short videos of one person each."""
    folder = tmp_path_factory.mktemp("clips")
    for name, photo, seconds in (("masked", masked, 3), ("bare", bare, 0.8), ("nose", nose_out, 2)):
        write(folder / f"{name}.mp4", act((seconds, stage((photo, 99))), rate=10), rate=10)
    return folder


def _running(server):
    server.start()
    yield server
    server.stop()


@pytest.fixture
def rtsp(tmp_path, masked):
    yield from _running(Rtsp(tmp_path, stage((masked, 99))))


@pytest.fixture
def broker(tmp_path):
    yield from _running(Broker(tmp_path))


@pytest.fixture
def receiver():
    yield from _running(Receiver())


def invoke(*args):
    """Runs a command in this process, and lets its exceptions through."""
    return CliRunner().invoke(app, list(map(str, args)), catch_exceptions=False)


def spawn(*args, **options):
    """Runs a command as a user would."""
    return subprocess.run(
        [sys.executable, "-m", "maskwatch", *map(str, args)], capture_output=True, text=True, **options
    )


def records(run):
    return [json.loads(line) for line in run.stdout.splitlines()]


def strays(home):
    """Whatever lies in a home folder besides the cache of compiled models."""
    cache = home / ".cache" / "maskwatch" / "compiled"
    return [path for path in home.rglob("*") if not (cache.is_relative_to(path) or path.parent == cache)]
