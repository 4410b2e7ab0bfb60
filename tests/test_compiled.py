"""The cache of compiled models, and the models for frequent shapes."""

import time

import numpy as np
import pytest

from maskwatch import Checker
from maskwatch.vision.runtimes import Backend, compiled

on_openvino = pytest.importorskip("maskwatch.vision.runtimes.on_openvino")


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    return tmp_path / "maskwatch" / "compiled"


def test_a_second_start_compiles_nothing(cache, masked, monkeypatch):
    first = Checker().check(masked)
    monkeypatch.setattr(on_openvino._CORE, "compile_model", None)
    assert Checker().check(masked) == first


@pytest.mark.parametrize("damage", [lambda c: b"", lambda c: c[:-9], lambda c: c[:-9] + bytes([c[-9] ^ 1]) + c[-8:]])
def test_a_damaged_entry_is_not_used(cache, damage):
    compiled.keep("a", b"0123456789" * 9)
    assert compiled.recall("a") == b"0123456789" * 9
    [path] = cache.iterdir()
    path.write_bytes(damage(path.read_bytes()))
    assert compiled.recall("a") is None


def test_a_cache_that_cannot_be_written_changes_nothing(cache, checker, masked):
    cache.parent.write_text("a file in the folder's place")
    assert Checker().check(masked) == checker.check(masked)


def test_a_user_without_a_home_folder_needs_no_cache(checker, masked, monkeypatch):
    def unknown(_):
        raise KeyError

    for name in ("HOME", "XDG_CACHE_HOME"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setattr("pwd.getpwuid", unknown)
    assert Checker().check(masked) == checker.check(masked)


def test_an_entry_that_the_runtime_refuses_is_compiled_again(cache, checker, masked, monkeypatch):
    monkeypatch.setattr(compiled, "recall", lambda key: b"whole, but no model" * 99)
    assert Checker().check(masked) == checker.check(masked)


def test_the_oldest_entries_make_room(cache, monkeypatch):
    monkeypatch.setattr(compiled, "MOST_BYTES", 300)
    for key in "abc":
        compiled.keep(key, bytes(100))
        time.sleep(0.02)
    assert [compiled.recall(key) is not None for key in "abc"] == [False, True, True]


@pytest.mark.parametrize(("role", "shape"), [("finder", (1, 96, 96, 3)), ("reader", (6, 80, 80, 3))])
def test_a_frequent_shape_keeps_its_answers(role, shape):
    network, _ = Backend.choose().load(None, role, ())
    pixels = np.random.default_rng(0).integers(256, size=shape, dtype=np.uint8)
    first = network(pixels)
    for _ in range(on_openvino.HOT_CALLS):
        network(pixels)
    [hot] = network.session.idle[0].hot.values()
    hot.result()
    for before, after in zip(first, network(pixels), strict=True):
        np.testing.assert_allclose(after, before, atol=1e-4)
