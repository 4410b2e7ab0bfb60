import csv
import os
import signal
import socket
import threading
import time

import cv2
import pytest
from conftest import invoke, records, spawn
from distributed import LocalCluster
from films import act, stage, write


@pytest.fixture
def archive(tmp_path, masked, bare, monkeypatch):
    monkeypatch.chdir(tmp_path)
    os.mkdir("in")
    for i in range(8):
        write(f"in/{i}.mp4", act((3, lambda t, i=i: stage((masked if i % 4 else bare, 20 + 9 * i * t)))))
    os.rename("in/7.mp4", "in/<b>7.mp4")
    cv2.imwrite("in/photo.jpg", masked)
    open("in/z.mp4", "w").close()
    return "in"


def test_a_report_and_a_table_of_mixed_sources(archive, tmp_path):
    run = invoke("check", archive, "--report", "r.html", "--csv", "t.csv")
    assert (
        run.stdout.splitlines()[-1]
        == "1 photo, 1 face: 1 pass, 0 fail, 0 unsure; 8 visits: 6 pass, 2 fail, 0 unsure; 1 error"
    )
    page = (tmp_path / "r.html").read_text()
    assert all(
        words in page for words in ("<b>75%</b>compliance", "&lt;b&gt;7.mp4", "z.mp4: empty file", "surgical mask")
    )
    assert not any(words in page for words in ("<script", "src=", "href=", "url("))
    with open("t.csv", encoding="utf-8-sig") as file:
        assert [row["type"] for row in csv.DictReader(file)] == ["visit"] * 8 + ["photo", "error"]


def test_a_cluster_gives_the_local_records_even_when_a_worker_dies(archive):
    local = records(invoke("check", archive, "--json", "--gate"))
    options = {"host": "127.0.0.1", "dashboard_address": None, "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"}}
    with LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster:
        killed = []

        def kill_a_busy_worker():
            while not (busy := [w for w in list(cluster.scheduler.workers.values()) if w.processing and w.has_what]):
                time.sleep(0.005)
            os.kill(busy[0].pid, signal.SIGKILL)
            killed.append(busy[0])

        threading.Thread(target=kill_a_busy_worker, daemon=True).start()
        for _ in range(2):
            run = spawn("check", archive, "--json", "--gate", "--cluster", cluster.scheduler_address, timeout=120)
            assert (records(run), run.returncode) == (local, 1)
            assert killed


def test_an_absent_scheduler_is_named(archive):
    with socket.socket() as refusing:
        refusing.bind(("127.0.0.1", 0))
        run = spawn("check", archive, "--cluster", f"tcp://127.0.0.1:{refusing.getsockname()[1]}")
    assert (run.returncode, run.stderr.split(" at ")[0]) == (2, "Error: cannot reach a Dask scheduler")
